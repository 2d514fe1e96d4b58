"""`siam-tracker pull`."""

from pathlib import Path

import click

from ..errors import OutputError
from ..model_store.directory import MANIFEST_NAME, open_model, write_model
from . import options


@click.command()
@click.argument("model_name", metavar="MODEL")
@click.option(
    "--out", type=options.PATH, help="Also write a complete model directory here, to copy to another machine."
)
@options.overwrite_option
def pull(model_name: str, out: Path | None, overwrite: bool) -> None:
    """Download and verify the files that a model needs, so that it then runs offline."""
    model = open_model(model_name)
    if out and (out / MANIFEST_NAME).exists() and not overwrite:
        raise OutputError(f"{out} contains a model; choose another directory or pass --overwrite")
    contents = {role: model.read_file(role) for role in (*model.files, *model.linked_roles)}
    if out:
        write_model(out, model.architecture, model.settings, contents, model.provenance, model.optimized)
    click.echo(f"Wrote {out}; pass this directory as the model" if out else f"{model_name} is ready for offline use")
