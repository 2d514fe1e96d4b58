"""An image of training samples with their labels, in which a misread data set is seen at once."""

from random import Random

import cv2
import numpy as np

from ...model_store.architecture import Architecture
from .compositor import TrainingSample
from .config import LayoutConfig, SourceWeights
from .dataset import SampleGenerator
from .object_cache import ObjectCache
from .sampler import ObjectSampler

SAMPLES_PER_ROW = 6
TILE_SIZE, TITLE_HEIGHT = 128, 22
BOX_COLOR = (0, 255, 0)
_UNOCCLUDED_LAYOUT = LayoutConfig(
    sources=SourceWeights(pasted_shape=0, patch=0),
    absence_probability=0,
    occluder_probability=0,
    full_occlusion_probability=0,
    drift_probability=0,
    loose_box_probability=0,
    part_probability=0,
)


def render_contact_sheet(caches: dict[str, ObjectCache], architecture: Architecture) -> bytes:
    """Return a JPEG with a row for each data set: pairs of a first template and a search crop, with their boxes."""
    rows = []
    for name, cache in caches.items():
        generator = SampleGenerator(ObjectSampler([cache]), architecture, layout=_UNOCCLUDED_LAYOUT)
        row = np.hstack([_render_pair(generator.generate_sample(Random(seed))) for seed in range(SAMPLES_PER_ROW)])
        title = np.zeros((TITLE_HEIGHT, row.shape[1], 3), np.uint8)
        rows += [cv2.putText(title, name, (4, TITLE_HEIGHT - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255)), row]
    return cv2.imencode(".jpg", np.vstack(rows))[1].tobytes()


def _render_pair(sample: TrainingSample) -> np.ndarray:
    template_box = np.concatenate([-sample.sizes[0], sample.sizes[0]]) / 2
    tiles = []
    for image, box in ((sample.templates[0], template_box), (sample.search, sample.box)):
        corners = ((box / len(image) + 0.5) * TILE_SIZE).round().astype(int).tolist()
        tiles.append(cv2.rectangle(cv2.resize(image, (TILE_SIZE, TILE_SIZE)), corners[:2], corners[2:], BOX_COLOR))
    return np.hstack(tiles)
