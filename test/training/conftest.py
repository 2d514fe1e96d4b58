import cv2
import numpy as np
import pytest
from support.files import write_images
from support.images import render_scene

BOX = (60, 40, 48, 48)


@pytest.fixture
def mask():
    return cv2.rectangle(np.zeros((160, 200), np.uint8), BOX, 255, -1)


@pytest.fixture
def data_directory(tmp_path, mask):
    """Three photos of one textured square each, with masks."""
    write_images(tmp_path / "data/photos", [render_scene((seed, *BOX[:3]), size=(200, 160)) for seed in (1, 2, 3)])
    write_images(tmp_path / "data/masks", [mask] * 3)
    return tmp_path / "data"
