"""`siam-tracker train`."""

from pathlib import Path
from typing import Any

import click

from ..extras import require_modules
from ..model_store.architecture import PRESETS
from ..training.config import DEFAULT_LEARNING_RATES, FINE_TUNING_LEARNING_RATE, Stage, TrainingConfig
from . import options

_DEFAULT_RATES_TEXT = ", ".join(f"{rate} for {backbone}" for backbone, rate in DEFAULT_LEARNING_RATES.items())


def _create_integer_option(flag: str, field: str, minimum: int, description: str, maximum: int | None = None) -> Any:
    default = getattr(TrainingConfig, field)
    return click.option(flag, field, type=click.IntRange(minimum, maximum), default=default, help=description)


@click.command(context_settings={"show_default": True})
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out", "output_directory", type=options.PATH, required=True, help="The model directory. Run again to resume."
)
@click.option(
    "--model", "preset", type=click.Choice(list(PRESETS)), help="The preset.  [default: that of --from, or fast]"
)
@click.option("--from", "base_model", help="A preset or model directory to fine-tune.")
@click.option(
    "--stage",
    type=click.Choice([stage.value for stage in Stage]),
    default=TrainingConfig.stage.value,
    help="Which modules are trained.",
)
@_create_integer_option("--steps", "step_count", 1, "Optimizer steps.")
@_create_integer_option("--batch", "batch_size", 2, "Samples in a step, over all processes.")
@click.option(
    "--rate",
    "learning_rate",
    type=click.FloatRange(0, 1, min_open=True),
    help=f"Peak learning rate.  [default: {FINE_TUNING_LEARNING_RATE} with --from; else by backbone, "
    f"{_DEFAULT_RATES_TEXT}]",
)
@click.option(
    "--val",
    "validation_directory",
    type=click.Path(exists=True, path_type=Path),
    help="Labeled sequences to score before training and at each save.",
)
@_create_integer_option("--save-every", "save_interval", 1, "Steps between saves.")
@_create_integer_option("--workers", "worker_count", 0, "Additional processes that generate samples; a GPU needs many.")
@_create_integer_option("--reuse", "reuse", 1, "Uses of each sample, if the workers cannot saturate a GPU.", 64)
@click.option(
    "--thaw",
    "unfreeze_backbone",
    is_flag=True,
    help="Also train the light backbone's stem and 5x5 layers; slow on a CPU.",
)
@click.option("--compile", "compile_blocks", is_flag=True, help="Compile the blocks of accurate with torch.compile.")
@click.option("--cache", "cache_directory", type=options.PATH, help="For the object cache.  [default: OUT/cache]")
@click.option(
    "--pretrained/--no-pretrained",
    default=TrainingConfig.pretrained,
    help="Without --from, download a pretrained backbone from huggingface.co.",
)
@click.option(
    "--quantise/--no-quantise",
    "quantize",
    default=TrainingConfig.quantize,
    help="Export the light presets as 8-bit graphs for the CPU engine.",
)
@click.option("--seed", default=TrainingConfig.seed)
@options.device_option
def train(data: tuple[Path, ...], stage: str, **values: Any) -> None:
    """Train or fine-tune a model on directories of labeled images or sequences."""
    require_modules("torch", "training", "torch", "timm", "onnx", "safetensors", "PIL")
    from ..training import trainer

    trainer.train(TrainingConfig(list(data), stage=Stage(stage), **values))
