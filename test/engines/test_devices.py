import logging

import pytest

from siam_tracker_ros.engines import devices
from siam_tracker_ros.errors import DependencyError, SettingsError


@pytest.mark.parametrize(
    ("cuda_error", "expected_name", "expected_level"),
    [(None, "cuda", logging.INFO), ("no PyTorch", "cpu", logging.WARNING)],
)
def test_auto_with_a_driver_logs_its_choice(monkeypatch, caplog, cuda_error, expected_name, expected_level):
    monkeypatch.setattr(devices, "NVIDIA_DRIVER_FILES", [__file__])
    monkeypatch.setattr(devices, "get_cuda_error", lambda: cuda_error)
    with caplog.at_level(logging.INFO, "siam_tracker_ros"):
        assert devices.parse_device("auto").name == expected_name
    assert [record.levelno for record in caplog.records] == [expected_level]


def test_parse_device_separates_backend_and_device():
    assert devices.parse_device("cpu") == ("cpu", False, "cpu")
    assert devices.parse_device("torch-cpu") == ("torch-cpu", True, "cpu")
    with pytest.raises(SettingsError, match="not 'gpu'"):
        devices.parse_device("gpu")


def test_unusable_gpu_raises_with_the_reason(monkeypatch):
    monkeypatch.setattr(devices, "get_cuda_error", lambda index: f"no GPU {index}")
    with pytest.raises(DependencyError, match="cuda:3: no GPU 3"):
        devices.parse_device("cuda:3")
