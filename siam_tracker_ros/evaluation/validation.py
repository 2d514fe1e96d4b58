"""The score that training validates with."""

from pathlib import Path

from ..datasets.sequence import Sequence
from .adapters import SiamTrackerAdapter
from .protocols import ProtocolOptions
from .scoring import score_accuracy
from .sequence_runner import run_sequence


def compute_model_auc(model: str | Path, sequences: list[Sequence], device: str = "cpu") -> float | None:
    """Return the AUC that `eval --model MODEL --device DEVICE` reports, or None if no sequence can be scored."""
    adapter = SiamTrackerAdapter.open("model", model, device, {})
    results = {sequence.name: run_sequence(sequence, [adapter], ProtocolOptions())[0] for sequence in sequences}
    accuracy = score_accuracy(sequences, results)
    return accuracy.one_pass.auc if accuracy else None
