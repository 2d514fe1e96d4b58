"""`siam-tracker bench`."""

import click

from ..model_store.architecture import PRESETS
from . import options


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A preset or model directory, optionally with settings: fast:attention=false.  [default: every preset]",
)
@click.option("--device", "devices", multiple=True, help="[default: the CPU, and CUDA if it is usable]")
@click.option(
    "--seconds", type=click.FloatRange(0.1), default=2.0, show_default=True, help="Duration of each measurement."
)
@options.threads_option
def bench(models: tuple[str, ...], devices: tuple[str, ...], seconds: float, threads: int) -> None:
    """Time each model and device on this machine, each in a new process."""
    from ..engines.devices import parse_device
    from ..evaluation.latency import measure_in_new_process
    from ..model_store.directory import BUNDLED_MODELS_DIRECTORY

    model_specs = models or [name for name in PRESETS if (BUNDLED_MODELS_DIRECTORY / name).is_dir()]
    name_width = max(map(len, ["model", *model_specs]))
    click.echo(f"{'model':{name_width}}  {'device':9} start-up ms   init ms  median ms    99% ms  memory MB")
    for model_spec in model_specs:
        for device in devices or sorted({"cpu", parse_device("auto").name}):
            latency = measure_in_new_process(*options.parse_model(model_spec), device, threads, seconds)
            click.echo(
                f"{model_spec:{name_width}}  {device:9}" + "{:12.0f}{:10.1f}{:11.2f}{:10.2f}{:11.0f}".format(*latency)
            )
    if not models and (omitted := [name for name in PRESETS if name not in model_specs]):
        click.echo(f"{', '.join(omitted)}: no bundled weights; time a model directory with --model")
