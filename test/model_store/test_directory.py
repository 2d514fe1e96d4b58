import json
import shutil

import pytest
from support.files import run_cli

from siam_tracker_ros import Tracker
from siam_tracker_ros.errors import ModelError
from siam_tracker_ros.model_store import directory
from siam_tracker_ros.model_store.directory import BUNDLED_MODELS_DIRECTORY, open_model, write_model


@pytest.fixture
def model_path(tmp_path):
    return shutil.copytree(BUNDLED_MODELS_DIRECTORY / "fast", tmp_path / "model")


def edit_manifest(path, edit):
    manifest = json.loads((path / "model.json").read_text())
    edit(manifest)
    (path / "model.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(("preset", "max_megabytes"), [("fast", 8), ("dba", 12)])
def test_bundled_model_is_small_and_has_a_card(preset, max_megabytes):
    assert sum(file.stat().st_size for file in (BUNDLED_MODELS_DIRECTORY / preset).iterdir()) < max_megabytes * 1e6
    assert " train " in (BUNDLED_MODELS_DIRECTORY / preset / "README.md").read_text()


@pytest.mark.parametrize("completed_write_count", range(3))
def test_write_model_interrupted_leaves_the_previous_model(model_path, monkeypatch, completed_write_count):
    previous = open_model(model_path)
    write_atomically = directory.write_atomically
    remaining_writes = iter(range(completed_write_count))

    def write_until_interrupted(path, content):
        next(remaining_writes)
        write_atomically(path, content)

    monkeypatch.setattr(directory, "write_atomically", write_until_interrupted)
    with pytest.raises(StopIteration):
        write_model(model_path, previous.architecture, {}, {"weights": b"new", "search": b"new"}, {})
    assert Tracker(model_path, "cpu").model == previous


def test_user_settings_override_model_settings(model_path):
    edit_manifest(model_path, lambda manifest: manifest.update(settings={"size_rate": 0.11, "window_weight": 0.12}))
    settings = Tracker(model_path, "cpu", window_weight=0.5).settings
    assert (settings.size_rate, settings.window_weight) == (0.11, 0.5)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda manifest: manifest.update(format_version=99, files=None), "format 99"),
        (lambda manifest: manifest.update(format_version="3"), "format_version must be of type int"),
        (lambda manifest: manifest.update(settings=None), "settings must be of type dict"),
        (lambda manifest: manifest.update(files=[]), "files must be of type dict"),
        (lambda manifest: manifest["files"].update(search=7), "files must map"),
        (lambda manifest: manifest["files"].pop("glance"), "no file for glance"),
        (lambda manifest: manifest["files"].update(search=manifest["files"]["embed"]), "role search"),
        (lambda manifest: manifest["architecture"].update(search_size="128"), "search_size must be an integer"),
        (lambda manifest: manifest["architecture"].update(search_size=256), "does not match the architecture"),
        (lambda manifest: manifest["architecture"].update(head="other"), "head 'other'"),
        (lambda manifest: manifest["architecture"].pop("anchors"), "anchors"),
    ],
)
def test_malformed_manifest_raises_model_error(model_path, edit, message):
    edit_manifest(model_path, edit)
    with pytest.raises(ModelError, match=message):
        Tracker(model_path, "cpu")


def test_damaged_or_missing_file_is_named(model_path):
    path = open_model(model_path).get_path("search")
    content = path.read_bytes()
    path.write_bytes(content[:100_000] + bytes(4096) + content[104_096:])
    with pytest.raises(ModelError, match=f"{path.name} is damaged"):
        Tracker(model_path, "cpu")
    path.unlink()
    with pytest.raises(ModelError, match=f"lacks {path.name}"):
        open_model(model_path)


def test_pull_copies_a_bundled_model_and_keeps_an_existing_one(tmp_path):
    run_cli("pull", "dba", "--out", tmp_path)
    assert open_model(tmp_path).files == open_model("dba").files
    assert "--overwrite" in run_cli("pull", "fast", "--out", tmp_path, fails=True)
    assert open_model(tmp_path).files == open_model("dba").files
