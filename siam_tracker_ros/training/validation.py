"""Scores the model of a run on the validation sequences, exactly as `siam-tracker eval` does."""

from pathlib import Path

from ..datasets.discovery import find_sequences
from ..errors import InputError
from ..evaluation.validation import compute_model_auc


class Validator:
    def __init__(self, directory: Path, device: str) -> None:
        self._directory = directory
        self._device = device
        self._sequences = find_sequences(directory)

    def compute_auc(self, model: str | Path) -> float:
        if (auc := compute_model_auc(model, self._sequences, self._device)) is None:
            raise InputError(f"the validation sequences in {self._directory} have no labeled frames")
        return auc

    def format_summary(self, base_model: str | None, base_auc: float | None, final_auc: float) -> str:
        start = "" if base_auc is None else f"{base_auc:.3f} at the start ({base_model}), "
        return f"Validation AUC on {len(self._sequences)} sequences: {start}{final_auc:.3f} at the end"
