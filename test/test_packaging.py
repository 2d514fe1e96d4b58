"""Facts that the packaging files must state more than once."""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

import siam_tracker_ros

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = ElementTree.parse(ROOT / "package.xml").getroot()
PROVIDED_BY_ROS = {"numpy", "opencv-python-headless"}
# pymavlink imports this on our behalf, but does not require it.
INDIRECT_DEPENDENCIES = {"pyserial"}
ROS_PACKAGES_BY_MODULE = {"tf2_ros": "tf2_ros_py"}


def get_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def find_imported_modules(*directories):
    """Return the top-level modules, outside the standard library and this package, that the files import."""
    modules = set()
    for path in (path for directory in directories for path in (ROOT / directory).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"siam_tracker_ros"}


def test_requirements_file_lists_the_dependencies_that_ros_does_not_provide():
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    assert lines == [entry for entry in PROJECT["dependencies"] if get_name(entry) not in PROVIDED_BY_ROS]


@pytest.mark.slow
def test_declared_dependencies_equal_the_imported_ones():
    extras = [entry for entries in PROJECT["optional-dependencies"].values() for entry in entries]
    declared = {get_name(entry) for entry in PROJECT["dependencies"] + extras}
    ros_packages = {element.text for element in MANIFEST if element.tag in ("depend", "exec_depend")}
    distributions = packages_distributions() | {"distributed": ["dask"]}
    imported = {
        get_name(distributions.get(module, [module])[0])
        for module in find_imported_modules("siam_tracker_ros", "launch")
        if ROS_PACKAGES_BY_MODULE.get(module, module) not in ros_packages
    }
    assert imported == declared - INDIRECT_DEPENDENCIES


def test_manifest_declares_the_programs_that_the_manual_uses():
    assert {"python3-venv", "ros2launch", "ros2run", "rviz2", "rosbag2_storage_mcap"} <= {
        element.text for element in MANIFEST.iter("exec_depend")
    }


def test_version_is_the_same_everywhere():
    citation_version = re.search(r"^version: (.+)", (ROOT / "CITATION.cff").read_text(), re.MULTILINE)[1]
    assert {PROJECT["version"], MANIFEST.findtext("version"), citation_version} == {siam_tracker_ros.__version__}


def test_lock_file_refers_only_to_pypi():
    locations = re.findall(r'\b(?:url|registry|path|directory) = "([^"]+)"', (ROOT / "uv.lock").read_text())
    assert {urlsplit(location).hostname for location in locations} == {"pypi.org", "files.pythonhosted.org"}
