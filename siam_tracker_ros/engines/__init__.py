"""Engines run a model: ONNX Runtime on the CPU, PyTorch on CUDA. Each imports only its own library."""
