"""The checkpoint from which a run resumes."""

import io
import pickle
from dataclasses import dataclass, field
from pathlib import Path

import torch

from ..atomic_write import write_atomically
from ..errors import ModelError, OutputError
from ..model_store.directory import MANIFEST_NAME
from ..model_store.manifest import serialize_architecture
from ..models.network import SiameseNetwork
from .config import TrainingConfig
from .optimizer import HybridOptimizer

CHECKPOINT_NAME = "checkpoint.pt"
_KEYS_OUTSIDE_RUN_ID = ("identity_size", "stride")
"""Architecture keys that are newer than the stored format of the run id."""


def is_resumable(output_directory: Path) -> bool:
    has_checkpoint = (output_directory / CHECKPOINT_NAME).exists()
    if (output_directory / MANIFEST_NAME).exists() and not has_checkpoint:
        raise OutputError(
            f"{output_directory} contains a model but no {CHECKPOINT_NAME}; "
            "choose another --out, and pass this directory as --from"
        )
    return has_checkpoint


@dataclass
class Checkpoint:
    config: TrainingConfig
    network: SiameseNetwork
    optimizer: HybridOptimizer
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def path(self) -> Path:
        return self.config.output_directory / CHECKPOINT_NAME

    def load(self) -> None:
        try:
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
            stored_run_id = stored["identity"]
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError) as error:
            raise ModelError(
                f"{self.path} is damaged ({type(error).__name__}); "
                f"continue from the saved model with --from {self.path.parent} and another --out"
            ) from error
        if stored_run_id != self._format_run_id():
            raise OutputError(f"{self.path.parent} contains another run ({stored_run_id}); choose another --out")
        self.network.load_stored_weights(stored["network"])
        self.optimizer.load_state_dict(stored["optimiser"])
        self.step = stored["step"]
        self.history = stored["history"]

    def save(self) -> None:
        stored = {
            "identity": self._format_run_id(),
            "step": self.step,
            "history": self.history,
            "network": self.network.get_stored_weights(),
            "optimiser": self.optimizer.state_dict(),
        }
        torch.save(stored, file := io.BytesIO())
        write_atomically(self.path, file.getvalue())

    def _format_run_id(self) -> str:
        """Return the text that identifies a run. It is stored in checkpoints, so its format is fixed."""
        config = self.config
        items = serialize_architecture(self.network.architecture).items()
        architecture = ", ".join(f"{key}={value!r}" for key, value in items if key not in _KEYS_OUTSIDE_RUN_ID)
        stage = config.stage.value + (" thawed" if config.unfreeze_backbone else "")
        data_names = sorted(path.name for path in config.data_directories)
        return f"stage {stage} from {config.base_model} of Architecture({architecture}) on {data_names}"
