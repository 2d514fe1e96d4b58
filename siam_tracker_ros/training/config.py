"""The configuration of a training run. Importing it needs no PyTorch, so that `--help` can show the defaults."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

DEFAULT_LEARNING_RATES = {"light": 3e-3, "vit": 1e-3, "resnet50": 3e-4}
"""By backbone, for a run that starts from a pretrained backbone."""
FINE_TUNING_LEARNING_RATE = 3e-4
MAX_WARM_UP_STEPS, WARM_UP_RATIO, DECAY_RATIO = 100, 0.1, 0.4


class Stage(str, Enum):
    WHOLE = "whole"
    UPDATER = "updater"
    IDENTITY = "identity"
    BASELINE = "baseline"
    TEMPLATE_BRANCH = "template-branch"
    SEARCH_BRANCH = "search-branch"


@dataclass(frozen=True)
class TrainingConfig:
    """`siam-tracker train --help` describes the fields."""

    data_directories: list[Path]
    output_directory: Path
    preset: str | None = None
    base_model: str | None = None
    stage: Stage = Stage.WHOLE
    step_count: int = 20_000
    batch_size: int = 128
    learning_rate: float | None = None
    seed: int = 0
    device: str = "auto"
    worker_count: int = 0
    reuse: int = 1
    unfreeze_backbone: bool = False
    compile_blocks: bool = False
    pretrained: bool = True
    quantize: bool = True
    cache_directory: Path | None = None
    validation_directory: Path | None = None
    save_interval: int = 500

    def get_peak_learning_rate(self, backbone: str) -> float:
        return self.learning_rate or (
            FINE_TUNING_LEARNING_RATE if self.base_model else DEFAULT_LEARNING_RATES[backbone]
        )

    def get_learning_rate_factor(self, step: int) -> float:
        """A linear warm-up, a plateau, and a linear decay to zero."""
        warm_up_steps = min(MAX_WARM_UP_STEPS, WARM_UP_RATIO * self.step_count)
        return min(1, (step + 1) / warm_up_steps, (self.step_count - step) / (DECAY_RATIO * self.step_count))
