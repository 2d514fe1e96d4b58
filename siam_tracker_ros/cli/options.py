"""Options that several commands share. The tracker's come from its settings schema."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ..engines.devices import DEVICE_NAMES
from ..settings import Settings

PATH = click.Path(path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)

model_option = click.option("--model", default="fast", show_default=True, help="A preset or a model directory.")
device_option = click.option("--device", default="auto", show_default=True, help=f"{DEVICE_NAMES}.")
threads_option = click.option("--threads", default=1, show_default=True, help="CPU threads for the engine.")
topic_option = click.option("--topic", help="A bag's image topic, if it has several.")
start_option = click.option("--start", default="0", help="First frame: an index (120) or a time (4.5s, 1:30).")
end_option = click.option("--end", help="Stop before this frame index or time.")
fps_option = click.option(
    "--fps",
    type=click.FloatRange(0.001, 1e5),
    default=30.0,
    show_default=True,
    help="Frame rate of an image directory.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")


def settings_options(command: Callable) -> Callable:
    """Add one option for each public setting. An option that is not given has the value None."""
    for field in reversed(fields(Settings)):
        flag = field.name.replace("_", "-")
        declaration = f"--{flag}/--no-{flag}" if isinstance(field.default, bool) else f"--{flag}"
        choices = field.metadata.get("choices")
        option_type = click.Choice(choices) if choices else type(field.default)
        command = click.option(declaration, type=option_type, default=None, help=field.metadata["description"])(command)
    return command


def print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def get_overrides(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user gave. The model supplies the rest."""
    return {name: value for name, value in settings.items() if value is not None}


def parse_model(text: str) -> tuple[str, dict[str, Any]]:
    """`fast`, or `fast:attention=false,size_rate=0.5`."""
    has_settings = "=" in text and not Path(text).exists()
    model, _, assignments = text.rpartition(":") if has_settings else (text, "", "")
    settings = {}
    for assignment in filter(None, assignments.split(",")):
        name, _, value = assignment.partition("=")
        name = name.strip().replace("-", "_")
        settings[name] = Settings.parse_value(name, value)
    return model or "fast", settings
