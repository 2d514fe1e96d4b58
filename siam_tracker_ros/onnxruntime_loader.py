"""ONNX Runtime with its telemetry off. Import it from here and nowhere else."""

import os
from importlib import import_module
from types import ModuleType

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()


def create_session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Our 8-bit graphs are already fused. This pass would only copy nodes, which blocks other fusions.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return options


def load_quantization() -> ModuleType:
    return import_module("onnxruntime.quantization")
