"""`siam-tracker train-extent`."""

from pathlib import Path

import click

from ..atomic_write import write_atomically
from ..errors import ModelError
from ..extras import require_modules
from ..model_store.directory import open_model
from . import options


@click.command("train-extent")
@click.argument("data", nargs=-1, required=True, type=options.EXISTING_PATH)
@click.option("--out", "output_path", required=True, type=options.PATH, help="The ONNX file to write.")
@click.option("--from", "base_model", default="fast", show_default=True, help="The model whose backbone is used.")
@click.option(
    "--crops-per-set", default=20_000, show_default=True, type=click.IntRange(1), help="Each takes 62 kB of memory."
)
@click.option("--steps", "step_count", default=3000, show_default=True, type=click.IntRange(20))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@options.overwrite_option
def train_extent(
    data: tuple[Path, ...],
    output_path: Path,
    base_model: str,
    crops_per_set: int,
    step_count: int,
    seed: int,
    overwrite: bool,
) -> None:
    """Train the network that turns a click into a box."""
    from ..media.writers.paths import check_file_path, check_outputs

    check_outputs([output_path], overwrite)
    check_file_path(output_path)
    require_modules("torch", "training", "torch", "onnx", "safetensors")
    from ..models.light_backbone import LightBackbone
    from ..models.storage import load_network
    from ..training import extent

    backbone = load_network(open_model(base_model)).backbone
    if not isinstance(backbone, LightBackbone):
        raise ModelError(f"--from needs a model with the light backbone, such as fast, not {base_model}")
    head = extent.train_head(extent.extract_features(backbone, data, crops_per_set, seed), step_count, seed)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output_path, extent.export_network(backbone, head))
    click.echo(f"Wrote {output_path}.")
