"""Runs the extent network, which predicts the box of the object at a crop's center. It serves every tracking model."""

from functools import cache
from pathlib import Path

import numpy as np

from ..errors import ModelError
from ..model_store.directory import BUNDLED_MODELS_DIRECTORY

EXTENT_MODEL_PATH = BUNDLED_MODELS_DIRECTORY / "extent" / "extent.onnx"
EXTENT_CROP_SIZE = 97
"""In pixels. One more than a multiple of the backbone's stride, so that a cell lies on the center."""


class ExtentEngine:
    def __init__(self, path: Path) -> None:
        # Imported on first use, because tracking on CUDA must not load ONNX Runtime.
        from ..onnxruntime_loader import create_session_options, onnxruntime

        options = create_session_options()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        graph = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise ModelError(f"cannot load {path}: {error}") from error

    def predict_extent(self, crop: np.ndarray) -> np.ndarray:
        """Return the distances from the center to the left, top, right and bottom edges, and the expected IoU.

        The distances are fractions of the crop's side.
        """
        return self._session.run(None, {"input_0": crop[None]})[0][0]


@cache
def load_extent_engine(path: Path = EXTENT_MODEL_PATH) -> ExtentEngine:
    return ExtentEngine(path)
