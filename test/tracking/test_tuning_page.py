"""The reference in docs/tuning.md. `UPDATE_DOCS=1 pytest` regenerates it."""

import json
import os
from dataclasses import fields
from pathlib import Path

from siam_tracker_ros.tuning import Tuning

PAGE_PATH = Path(__file__).parents[2] / "docs/tuning.md"
HEADING = "## Reference\n"


def format_reference():
    lines = []
    for section, schema in Tuning.get_sections().items():
        lines += ["", f"### `{section}`", "", schema.__doc__, "", "| Name | Default | Meaning |", "|---|---|---|"]
        for entry in fields(schema):
            lines.append(f"| `{entry.name}` | `{json.dumps(entry.default)}` | {entry.metadata['description']} |")
    return "\n".join(lines) + "\n"


def test_reference_matches_schema():
    introduction, _, reference = PAGE_PATH.read_text().partition(HEADING)
    if os.environ.get("UPDATE_DOCS"):
        PAGE_PATH.write_text(introduction + HEADING + format_reference())
    else:
        assert reference == format_reference(), "run this test with UPDATE_DOCS=1"
