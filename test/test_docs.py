import re
import runpy
from pathlib import Path

import pytest

from siam_tracker_ros.cli import main
from siam_tracker_ros.mavlink.settings import MavlinkSettings

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("siam_tracker_ros/weights/*/README.md")),
]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{index}")
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]
for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.mark.slow
@pytest.mark.parametrize("code", EXAMPLES)
def test_python_example_runs_and_tracks(code, capsys):
    exec(code, {})
    assert "tracking" in capsys.readouterr().out


def test_generated_files_match_the_schema():
    for path, text in runpy.run_path(ROOT / "tools/write_settings.py")["generate_files"]().items():
        assert path.read_text() == text, "run tools/write_settings.py"


@for_each_page
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], link


@for_each_page
def test_commands_use_existing_options_and_files(page):
    text = page.read_text().replace("\\\n", "")
    for command, arguments in re.findall(r"^siam-tracker ([\w-]+)(.*)", text, re.MULTILINE):
        known = {name for option in main.commands[command].params for name in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[\w-]+", arguments)) <= known
    paths = re.findall(r"(?<![\w/])benchmarks/\w+\.py", text)
    paths += [f"launch/{name}" for name in re.findall(r"ros2 launch siam_tracker_ros (\S+\.py)", text)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_code_map_names_every_package_and_only_existing_modules():
    package = ROOT / "siam_tracker_ros"
    paths = set(re.findall(r"`(\w[\w/]*(?:/|\.py))`", (ROOT / "CONTRIBUTING.md").read_text()))
    assert {f"{module.parent.name}/" for module in package.glob("*/__init__.py")} <= paths
    assert [path for path in paths if not ((package / path).exists() or (ROOT / path).exists())] == []


def test_ground_station_page_lists_every_parameter():
    listed = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/ground-station.md").read_text(), re.MULTILINE)
    assert set(MavlinkSettings.get_fields()) <= set(listed)
