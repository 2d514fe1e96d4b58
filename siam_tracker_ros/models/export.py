"""Exports a network's graphs to ONNX, with fixed shapes."""

import io
import json
import warnings

import onnx
import torch

from .graphs import GraphTable

OPSET = 17
SAFETENSORS_LENGTH_BYTES = 8
_ONNX_TYPES = {"F16": onnx.TensorProto.FLOAT16, "F32": onnx.TensorProto.FLOAT}


@torch.no_grad()
def export_graphs(graphs: GraphTable, float_crops: bool = False, fold_constants: bool = True) -> dict[str, bytes]:
    """Inputs and outputs are numbered in the order of `graphs.py`; an input that a network ignores is omitted.

    Crops are bytes unless `float_crops` is set, for TensorRT, which can only cast bytes.
    """
    exported = {}
    for name, (graph, inputs) in graphs.items():
        file = io.BytesIO()
        outputs = graph(*inputs)
        with warnings.catch_warnings():
            # Tracing warns that it fixes the shapes, which is intended.
            warnings.simplefilter("ignore")
            torch.onnx.export(
                graph,
                tuple(tensor.float() if float_crops else tensor for tensor in inputs),
                file,  # type: ignore[arg-type]
                input_names=[f"input_{index}" for index in range(len(inputs))],
                output_names=[f"output_{index}" for index in range(len(outputs))],
                opset_version=OPSET,
                do_constant_folding=fold_constants,
                dynamo=False,
            )
        model = onnx.load_from_string(file.getvalue())
        for declared, output in zip(model.graph.output, outputs, strict=True):
            declared.CopyFrom(onnx.helper.make_tensor_value_info(declared.name, onnx.TensorProto.FLOAT, output.shape))
        exported[name] = model.SerializeToString()
    return exported


def link_weights(graph: bytes, files: dict[str, tuple[str, bytes]]) -> bytes:
    """Replace a graph's weights with references into safetensors files, which the CPU engine supplies at load time.

    `files` maps a file's role to the prefix of its tensors' names in the graph, and its content.
    """
    model = onnx.load_from_string(graph)
    initializers = {initializer.name: initializer for initializer in model.graph.initializer}
    for role, (prefix, content) in files.items():
        data_start = SAFETENSORS_LENGTH_BYTES + int.from_bytes(content[:SAFETENSORS_LENGTH_BYTES], "little")
        for name, entry in json.loads(content[SAFETENSORS_LENGTH_BYTES:data_start]).items():
            if (initializer := initializers.get(prefix + name)) is None:
                continue
            start, end = entry["data_offsets"]
            onnx.external_data_helper.set_external_data(initializer, role, data_start + start, end - start)
            initializer.ClearField("raw_data")
            initializer.data_type = _ONNX_TYPES[entry["dtype"]]
            if initializer.data_type != onnx.TensorProto.FLOAT:
                initializer.name += ".stored"
                cast = onnx.helper.make_node("Cast", [initializer.name], [prefix + name], to=onnx.TensorProto.FLOAT)
                model.graph.node.insert(0, cast)
    return model.SerializeToString()
