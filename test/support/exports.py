import numpy as np
import onnx
import torch

from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.models.graphs import build_graphs
from siam_tracker_ros.models.storage import load_network
from siam_tracker_ros.onnxruntime_loader import onnxruntime
from support.files import run_cli


@torch.no_grad()
def assert_export_matches_network(model, directory, image):
    """Run `export`, and check that each graph is valid, has fixed shapes and gives the network's outputs."""
    run_cli("export", model, "--out", directory / "onnx")
    network = load_network(open_model(model))
    sizes = (network.architecture.template_size, network.architecture.search_size)
    crops = (torch.tensor(image[100 : 100 + size, 100 : 100 + size])[None] for size in sizes)
    for name, (graph, inputs) in build_graphs(network, *crops).items():
        exported = onnx.load(path := directory / f"onnx/{name}.onnx")
        onnx.checker.check_model(exported)
        tensors = [*exported.graph.input, *exported.graph.output]
        assert all(axis.dim_value > 0 for tensor in tensors for axis in tensor.type.tensor_type.shape.dim)
        feed = {f"input_{index}": tensor.float().numpy() for index, tensor in enumerate(inputs)}
        for actual, expected in zip(onnxruntime.InferenceSession(path).run(None, feed), graph(*inputs), strict=True):
            np.testing.assert_allclose(actual, expected, atol=2e-3, rtol=1e-4)
