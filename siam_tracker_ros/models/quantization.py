"""Exports the light networks as 8-bit ONNX graphs, which run more than twice as fast."""

import copy
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..model_store.architecture import PADDING_VALUE
from ..onnxruntime_loader import create_session_options, load_quantization, onnxruntime
from .export import export_graphs
from .graphs import build_graphs
from .network import SiameseNetwork


@torch.no_grad()
def equalize_channels(backbone: nn.Module, crops: Tensor) -> None:
    """Equalize the ranges of the channels between convolutions, without changing what they compute.

    All channels of an activation share one 8-bit scale, so a channel with a small range would get few levels.
    """
    pairs: list[tuple[nn.Conv2d, nn.Conv2d]] = []
    for block in backbone.modules():
        if isinstance(block, nn.Sequential):
            pairs += pairwise(layer for layer in block if isinstance(layer, nn.Conv2d))
    peaks: dict[nn.Module, Tensor] = {}
    hooks = [
        after.register_forward_pre_hook(lambda layer, inputs: peaks.update({layer: inputs[0].abs().amax((0, 2, 3))}))
        for _, after in pairs
    ]
    backbone(crops)
    for hook in hooks:
        hook.remove()
    for before, after in pairs:
        ratio = (peaks[after] / peaks[after].max()).clamp(min=0.02)
        # A depthwise kernel has a scale for each channel and absorbs the whole ratio; a dense one takes its root.
        ratio = ratio if after.groups > 1 else ratio.sqrt()
        for parameter in before.parameters():
            parameter.transpose(0, -1).div_(ratio)
        after.weight.mul_(ratio[:, None, None, None] if after.groups > 1 else ratio[:, None, None])


@torch.no_grad()
def export_quantized(network: SiameseNetwork, templates: Tensor, searches: Tensor) -> dict[str, bytes]:
    """Return graphs that take BGRA crops: ONNX Runtime's fast 8-bit kernel needs a multiple of four channels."""
    network = copy.deepcopy(network)
    equalize_channels(network.backbone, searches)
    first = next(layer for layer in network.backbone.modules() if isinstance(layer, nn.Conv2d))
    first.weight = nn.Parameter(functional.pad(first.weight, (0, 0, 0, 0, 0, 1)))
    crops = zip(*(functional.pad(batch, (0, 1)).split(1) for batch in (templates, searches)), strict=True)
    samples = [build_graphs(network, template, search) for template, search in crops]
    graphs = export_graphs(samples[0])
    # Depthwise mixing is faster in floating point.
    parts = ("/backbone/", "/head/", "/identity/") if network.architecture.head == "dense-matching" else ("/backbone/",)
    for name in ("embed", *network.architecture.get_search_variants()):
        graphs[name] = _quantize_graph(graphs[name], [sample[name][1] for sample in samples], parts)
    return graphs


@contextmanager
def _suppress_warning_logs() -> Iterator[None]:
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(previous_level)


def _quantize_graph(graph: bytes, samples: list[list[Tensor]], parts: tuple[str, ...]) -> bytes:
    quantization = load_quantization()
    model = onnx.load_from_string(graph)
    pixels = next(node.input[0] for node in model.graph.node if node.op_type == "Conv")
    feeds = ({f"input_{index}": value.numpy() for index, value in enumerate(sample)} for sample in samples)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[name-defined]
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(feeds, None)

    # The library advises a preparation step on every call, which these graphs do not need.
    with _suppress_warning_logs(), tempfile.TemporaryDirectory() as directory:
        quantization.quantize_static(
            model,
            file := Path(directory) / "graph.onnx",
            Reader(),
            quant_format=quantization.QuantFormat.QOperator,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Seven-bit weights cannot overflow the 16-bit sums of CPUs without VNNI.
            reduce_range=True,
            nodes_to_quantize=_find_convolutional_nodes(model.graph, parts),
            extra_options={
                "TensorQuantOverrides": {
                    pixels: [{"scale": np.array(1, "f"), "zero_point": np.array(PADDING_VALUE, "B")}]
                }
            },
        )
        model = onnx.load(file)
    _feed_bytes_directly(model.graph)
    return model.SerializeToString()


def _find_convolutional_nodes(graph: onnx.GraphProto, parts: tuple[str, ...]) -> list[str]:
    """Return the names of the convolutions in `parts`, and of the Add, Relu and Resize nodes that follow them."""
    names, results = [], set()
    for node in graph.node:
        follows = node.op_type in ("Relu", "Add", "Resize") and node.input[0] in results
        if follows or (node.op_type == "Conv" and any(part in node.name for part in parts)):
            names.append(node.name)
            results.add(node.output[0])
    return names


def optimize_graph(graph: bytes) -> bytes:
    """Apply ONNX Runtime's load-time optimizations, except the one that depends on the processor."""
    options = create_session_options()
    with tempfile.TemporaryDirectory() as directory:
        options.optimized_model_filepath = f"{directory}/graph.onnx"
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers={"NchwcTransformer"})
        model = onnx.load(options.optimized_model_filepath)
    # It declares every operator set that it knows, and an older release would reject the newer ones.
    used = {node.domain for node in model.graph.node}
    declared = [entry for entry in model.opset_import if entry.domain in used]
    del model.opset_import[:], model.graph.value_info[:]
    model.opset_import.extend(declared)
    return model.SerializeToString()


def _feed_bytes_directly(graph: onnx.GraphProto) -> None:
    """Remove the conversion of the crop to floating point and back: its bytes are already its quantized form."""
    producers = {node.output[0]: node for node in graph.node}
    first = next(node for node in graph.node if node.op_type == "QLinearConv")
    while (node := producers[first.input[0]]).op_type != "Transpose":
        first.input[0] = node.input[0]
        graph.node.remove(node)
