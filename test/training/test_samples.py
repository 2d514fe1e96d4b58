import json
from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.files import write_images

from siam_tracker_ros.model_store.architecture import PRESETS
from siam_tracker_ros.training.data import object_cache
from siam_tracker_ros.training.data.compositor import TrainingSample, get_mask_shift, render_sample
from siam_tracker_ros.training.data.config import LayoutConfig
from siam_tracker_ros.training.data.dataset import BatchDataset, SampleGenerator
from siam_tracker_ros.training.data.layout import draw_layout
from siam_tracker_ros.training.data.object_cache import load_object_cache
from siam_tracker_ros.training.data.replay_buffer import CAPACITY_IN_BATCHES, ReplayBuffer, mirror_batch
from siam_tracker_ros.training.data.sampler import ObjectSampler, draw_same_image_object
from siam_tracker_ros.training.data.scenarios import ScenarioSampler

pytestmark = pytest.mark.slow
FAST = PRESETS["fast"]


def load_masked_image(directory, image, mask, context_size=72):
    write_images(directory / "data/photos", [image])
    write_images(directory / "data/masks", [mask])
    return load_object_cache(directory / "data", directory / "cache", context_size)


@pytest.fixture
def objects(data_directory, tmp_path):
    return ObjectSampler([load_object_cache(data_directory, tmp_path / "cache", 72)])


@pytest.mark.parametrize("preset", ["fast", "accurate"])
def test_box_contains_the_target(tmp_path, mask, preset):
    architecture = PRESETS[preset]
    cache = load_masked_image(tmp_path, cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), mask, architecture.context_size)
    generator = SampleGenerator(ObjectSampler([cache]), architecture)
    samples = [generator.generate_sample(Random(seed)) for seed in range(200)]
    is_brighter = []
    for sample in (sample for sample in samples if sample.is_present):
        x1, y1, x2, y2 = (sample.box + architecture.search_size / 2).clip(0).astype(int)
        is_brighter.append(sample.search[y1:y2, x1:x2].mean() > sample.search.mean() + 20)
    assert np.mean(is_brighter) > 0.75
    assert 0.05 < 1 - len(is_brighter) / len(samples) < 0.3


@pytest.mark.parametrize("preset", ["fast", "accurate"])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_mask_is_centered_on_the_box(objects, preset, is_mirrored):
    architecture = PRESETS[preset]
    layout = LayoutConfig(loose_box_probability=0, large_offset_probability=0)
    batch = BatchDataset([SampleGenerator(objects, architecture, layout=layout)], 60, "seed")[0]
    batch = mirror_batch(batch, architecture) if is_mirrored else batch
    pitch = architecture.stride / architecture.mask_upsampling
    axis = (torch.arange(batch.mask.shape[1]) + 0.5) * pitch - get_mask_shift(architecture)
    areas = batch.mask.sum((1, 2))
    centroids = torch.stack([batch.mask.sum(1) @ axis, batch.mask.sum(2) @ axis], 1) / areas[:, None]
    errors = centroids - architecture.search_size / 2 - (batch.box[:, :2] + batch.box[:, 2:]) / 2
    assert (areas > 0).sum() > 25
    assert errors[areas > 0].median(0).values.abs().max() < 1


def test_render_sample_is_a_pure_function_of_the_spec(objects):
    for seed in range(20):
        scenario = ScenarioSampler(objects, LayoutConfig(), FAST, 2).draw_scenario(Random(seed))
        spec = draw_layout(Random(seed), scenario, LayoutConfig(), FAST)
        np.testing.assert_equal(tuple(render_sample(spec, FAST)), tuple(render_sample(spec, FAST)))


def test_objects_with_equal_boxes_have_different_instance_ids(objects):
    generator = SampleGenerator(objects, FAST)
    instance_ids = [generator.generate_sample(Random(seed)).instance_id for seed in range(100)]
    generated_ids = [instance_id for instance_id in instance_ids if instance_id < 0]
    assert len(set(instance_ids) - set(generated_ids)) == 3
    assert len(set(generated_ids)) == len(generated_ids) > 1


def test_objects_on_a_plain_background_are_only_pasted(tmp_path, mask):
    studio = load_masked_image(tmp_path / "studio", cv2.cvtColor(mask, cv2.COLOR_GRAY2BGR), mask)
    noise = np.random.default_rng(0).integers(0, 256, (160, 200, 3), np.uint8)
    street = load_masked_image(tmp_path / "street", noise, mask)
    objects = ObjectSampler([studio, street])
    assert len(objects.masked_stills.clips) == 2
    assert objects.stills.clips == street.clips
    assert all(objects.draw_background(Random(seed)) is street.backgrounds[0] for seed in range(20))


def test_cache_shares_pixels_within_a_scale_and_finds_distant_negatives(tmp_path):
    boxes = [(10, 10, 20, 20), (35, 10, 20, 20), (300, 200, 20, 20), (100, 100, 120, 120)]
    image = np.zeros((300, 400, 3), np.uint8)
    for index, box in enumerate(boxes, 1):
        cv2.rectangle(image, box, (50 * index,) * 3, -1)
    write_images(tmp_path / "data", [image])
    annotations = [{"id": index, "image_id": 0, "category_id": 1, "bbox": box} for index, box in enumerate(boxes)]
    labels = {"images": [{"id": 0, "file_name": "0.png"}], "annotations": annotations}
    (tmp_path / "data/labels.json").write_text(json.dumps(labels | {"categories": [{"id": 1, "name": "square"}]}))
    crops = [clip[0] for clip in load_object_cache(tmp_path / "data", tmp_path / "cache", 72).clips]
    assert [crop.pixels[int(crop.center[1]), int(crop.center[0]), 0] for crop in crops] == [50, 100, 150, 200]
    assert np.shares_memory(crops[0].pixels, crops[2].pixels)
    assert crops[3].box[2] == pytest.approx(120 / object_cache.SCALE_STEP**2, rel=0.02)
    assert {draw_same_image_object(crops[0], Random(seed), 1.9) for seed in range(20)} == {crops[2]}


def test_cache_is_rebuilt_for_a_new_version(data_directory, tmp_path, monkeypatch):
    for version in (1, 1, 2):
        monkeypatch.setattr(object_cache, "CACHE_VERSION", version)
        load_object_cache(data_directory, tmp_path / "cache", 72)
    assert len(list((tmp_path / "cache").glob("*.json"))) == 2


@given(st.integers(2, 8), st.integers(1, 5))
def test_replay_buffer_returns_whole_samples_from_the_latest_batches(reuse, size):
    buffer = ReplayBuffer(reuse, FAST)
    fields = dict.fromkeys(TrainingSample._fields, torch.zeros(size, 4, 1, 1)) | {"box": torch.zeros(size, 4)}
    for step in range(CAPACITY_IN_BATCHES + 3):
        ids = torch.arange(size) + step * size
        batch = buffer.add_and_sample(TrainingSample(**fields | {"instance_id": ids, "sizes": -ids}))
    assert len(batch.search) == reuse * size
    assert torch.equal(batch.instance_id[:size], ids)
    assert torch.equal(batch.instance_id, -batch.sizes)
    assert batch.instance_id.min() >= 3 * size


def test_network_without_reid_head_gets_no_hard_negative(objects):
    sample = SampleGenerator(objects, replace(FAST, embedding_dim=0), result_count=2).generate_sample(Random(0))
    assert len(sample.templates) == len(sample.sizes) == 3
