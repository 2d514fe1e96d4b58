"""Generates the settings page and the parameter file from the schemas."""

import json
from dataclasses import Field, fields
from pathlib import Path

from siam_tracker_ros.ros.node_settings import READ_ON_CONFIGURE, FollowerSettings, NodeSettings
from siam_tracker_ros.settings import Settings

ROOT = Path(__file__).parents[1]
PAGE_TEMPLATE = """# Settings

## Tracking

Each is a keyword of `Tracker`, an option of `track` and `eval`, and a parameter of the node. The defaults are those of
`fast`; a model directory may bring its own, and yours override both. All can change while running.
The attention settings apply to targets that are started afterwards.

{tracking}

## The node

{fixed} can change only while the node is unconfigured.

{node}

## gimbal_follower

These are read at startup.

{follower}
"""


def _format_range(field: Field) -> str:
    if choices := field.metadata["choices"]:
        return ", ".join(f"`{choice}`" for choice in choices)
    return "" if field.metadata["low"] is None else "{low} to {high}".format(**field.metadata)


def _format_table(schema: type) -> str:
    rows = [
        f"| `{field.name}` | {type(field.default).__name__} | `{json.dumps(field.default)}` | {_format_range(field)} "
        f"| {field.metadata['description']} |"
        for field in fields(schema)
    ]
    return "\n".join(["| Name | Type | Default | Range | Meaning |", "|---|---|---|---|---|", *rows])


def _format_yaml(schema: type, prefix: str) -> str:
    return "".join(
        f"    # {field.metadata['description']}\n    {prefix}{field.name}: {json.dumps(field.default)}\n"
        for field in fields(schema)
    )


def generate_files() -> dict[Path, str]:
    fixed_names = ", ".join(f"`{name}`" for name in READ_ON_CONFIGURE)
    page = PAGE_TEMPLATE.format(
        follower=_format_table(FollowerSettings),
        tracking=_format_table(Settings),
        fixed=fixed_names,
        node=_format_table(NodeSettings),
    )
    note = "\n    # Each model brings its own values for the rest. Uncomment a line to override one.\n\n"
    parameters = f"/**:\n  ros__parameters:\n{_format_yaml(NodeSettings, '')}{note}{_format_yaml(Settings, '# ')}"
    return {ROOT / "docs/settings.md": page, ROOT / "config/tracker.yaml": parameters}


if __name__ == "__main__":
    for path, text in generate_files().items():
        path.write_text(text)
