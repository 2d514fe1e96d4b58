"""`siam-tracker import`."""

from pathlib import Path

import click

from ..errors import OutputError, SettingsError
from ..extras import require_modules
from ..model_store.directory import MANIFEST_NAME
from ..settings import PAPER_SETTINGS, PUBLISHED_SETTINGS
from . import options


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=options.PATH, required=True, help="The model directory to write.")
@click.option(
    "--settings",
    "published",
    type=click.Choice(list(PUBLISHED_SETTINGS)),
    help="The published tracking settings to use.  [default: detected from the tensors]",
)
@options.overwrite_option
def import_checkpoint(file: Path, out: Path, published: str | None, overwrite: bool) -> None:
    """Convert a SiamBAN or SiamRPN++ ResNet-50 checkpoint to a model directory."""
    require_modules("torch", "importing", "torch", "torchvision", "onnx", "safetensors")
    from ..models.checkpoint_import import read_checkpoint
    from ..models.storage import save_network

    if (out / MANIFEST_NAME).exists() and not overwrite:
        raise OutputError(f"{out} contains a model; choose another directory or pass --overwrite")
    network, kind = read_checkpoint(file)
    published = published or kind
    if published.partition("-")[0] != kind.partition("-")[0]:
        raise SettingsError(f"{file} is a {kind} network, so the settings of {published} do not suit it")
    provenance = {"imported": file.name, "kind": kind, "settings": published, "colour_order": "bgr"}
    save_network(network, out, PAPER_SETTINGS | PUBLISHED_SETTINGS[published], provenance)
    click.echo(f"Wrote {out}: a {kind} network on BGR images, with the tracking settings of {published}")
