import pytest
from support.exports import assert_export_matches_network
from support.files import run_cli

pytestmark = pytest.mark.slow


def test_export_has_fixed_shapes_and_matches_the_network(tmp_path, images):
    assert_export_matches_network("fast", tmp_path, images[0])


def test_export_keeps_existing_files(tmp_path):
    (tmp_path / "search.onnx").write_text("mine")
    assert "exists" in run_cli("export", "--out", tmp_path, fails=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
