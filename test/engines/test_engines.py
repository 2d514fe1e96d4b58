import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from siam_tracker_ros import Tracker
from siam_tracker_ros.engines.cuda_graph import CudaGraphRunner
from siam_tracker_ros.engines.torch_engine import TorchEngine
from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.model_store.directory import open_model
from siam_tracker_ros.models.graphs import build_graphs
from siam_tracker_ros.models.network import create_network
from siam_tracker_ros.models.storage import load_network, save_network

pytestmark = pytest.mark.slow
DEVICES = ["torch-cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def track_boxes(model, device, scene, images):
    tracker = Tracker(model, device, update_interval=3)
    tracker.init(images[0], scene.box(0))
    return np.array([tracker.update(image)[0].box for image in images[1:]])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("preset", ["fast", "dba"])
def test_light_preset_gives_the_same_boxes_on_both_engines(preset, device, scene, images, tmp_path):
    model = open_model(preset)
    save_network(load_network(model), tmp_path, model.settings, {})
    expected = track_boxes(preset, device, scene, images[:20])
    tolerance = 1 if device == "cuda" else 0.3
    np.testing.assert_allclose(track_boxes(tmp_path, "cpu", scene, images[:20]), expected, atol=tolerance)
    np.testing.assert_allclose(track_boxes(preset, "cpu", scene, images[:20]), expected, atol=2.5)


@pytest.mark.parametrize("device", DEVICES)
def test_batched_search_matches_the_plain_network(device, images):
    model = open_model("dba")
    engine = TorchEngine(model, device.removeprefix("torch-"), 1, half=True)
    network = load_network(model)
    templates = [images[0][150:214, 100 + 20 * index : 164 + 20 * index] for index in range(3)]
    crops = [images[index][120:248, 70:198] for index in range(19)]
    kernels = []
    for template in templates:
        levels, attention, _ = engine.embed(template)
        kernels.append(engine.update_template(levels, levels, levels, attention, np.full((2, 2), 36, "f"))[1])
    for shift in (0, 1):
        responses = engine.search(crops, [kernels[(index + shift) % 3] for index in range(19)])
        for index in (0, 1, 2, 18):
            template, crop = (torch.tensor(pixels)[None] for pixels in (templates[(index + shift) % 3], crops[index]))
            search, inputs = build_graphs(network, template, crop)["search"]
            np.testing.assert_allclose(responses[index][0], search(*inputs)[0][0, 0].detach(), atol=0.02)


@pytest.mark.parametrize("device", DEVICES)
def test_templates_stay_on_the_device_and_own_their_memory(device, images):
    engine = Tracker("fast", device).engine
    levels = engine.embed(images[0][150:214, 100:164]).levels
    copies = [level.clone() for level in levels]
    engine.embed(images[0][:64, :64])
    cumulative, kernel = engine.update_template(levels, levels, levels, [], np.full((2, 2), 36, "f"))
    torch.testing.assert_close(levels, copies, rtol=0, atol=0)
    assert {tensor.device.type for tensor in (*levels, *cumulative, *kernel)} == {device.removeprefix("torch-")}


@pytest.mark.parametrize("preset", PRESETS)
def test_graphs_read_no_value_on_the_host(preset):
    """Fake tensors have no values, so reading one, or a shape that depends on one, raises."""
    operations = []

    class OperationRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            operations.append(str(operation))
            return operation(*args, **(kwargs or {}))

    with FakeTensorMode():
        for graph, inputs in build_graphs(create_network(PRESETS[preset]).requires_grad_(False)).values():
            with OperationRecorder():
                graph(*inputs)
    assert any("convolution" in name for name in operations)
    assert not [name for name in operations if any(word in name for word in ("lift_fresh", "local_scalar", "nonzero"))]


@pytest.mark.skipif(torch.cuda.is_available(), reason="capture succeeds on this machine")
def test_failed_capture_is_logged_and_runs_eagerly(caplog):
    runner = CudaGraphRunner(lambda values: [values * 2], [torch.zeros(2)], host_input_count=1)
    runner.capture()
    runner.host_inputs[0][:] = 1, 2
    assert runner.run_to_host().tolist() == [2, 4]
    assert "capture failed" in caplog.text


@pytest.mark.gpu
@pytest.mark.parametrize("preset", ["fast", "dba"])
def test_cuda_engine_captures_every_graph(preset):
    assert Tracker(preset, "cuda").engine.uses_cuda_graphs


def test_torch_engine_imports_no_onnx_runtime_and_restores_the_thread_count():
    script = """
import sys, numpy, torch
from siam_tracker_ros import Tracker
torch.set_num_threads(3)
tracker, image = Tracker(device="torch-cpu"), numpy.zeros((99, 99), "u1")
tracker.init(image, (9, 9, 20, 20))
tracker.update(image)
assert not {"onnx", "onnxruntime", "timm", "torchvision", "huggingface_hub"} & set(sys.modules)
assert torch.get_num_threads() == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)
