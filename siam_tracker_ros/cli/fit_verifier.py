"""`siam-tracker fit-verifier`."""

import json
from pathlib import Path

import click

from ..atomic_write import write_atomically
from ..model_store.directory import MANIFEST_NAME, open_model
from . import options


@click.command("fit-verifier")
@click.argument("data", nargs=-1, required=True, type=options.EXISTING_PATH)
@click.option("--model", required=True, type=options.EXISTING_PATH, help="The model directory to update.")
@options.device_option
@click.option("--jobs", default=1, show_default=True, type=click.IntRange(1, 256), help="Worker processes.")
@click.option(
    "--targets-per-clip", default=24, show_default=True, type=click.IntRange(1), help="Maximum objects from one clip."
)
def fit_verifier(data: tuple[Path, ...], model: Path, device: str, jobs: int, targets_per_clip: int) -> None:
    """Fit a model's re-detection verifier on labeled video, and store it in the model's settings."""
    from ..training import verifier

    directory = open_model(model.resolve())
    trials = verifier.collect_trials(directory.path, data, device, jobs, targets_per_clip)
    fit = verifier.fit_verifier(trials)
    directory.merge_settings(fit.settings)  # Validates the coefficients before they are stored.
    manifest_path = directory.path / MANIFEST_NAME
    manifest = json.loads(manifest_path.read_bytes())
    manifest["settings"] |= fit.settings
    write_atomically(manifest_path, json.dumps(manifest, indent=2).encode() + b"\n")
    click.echo(f"Fitted on {fit.sample_count} verifications in {fit.trial_count} trials, and wrote {manifest_path}.")
    click.echo(f"On those, one frame accepts {fit.true_accept_rate:.0%} of targets at a false-accept rate of 1%.")
