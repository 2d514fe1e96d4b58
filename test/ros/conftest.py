import itertools

import pytest
from support.node_harness import create_image, open_harness
from vision_msgs.msg import Detection2DArray


@pytest.fixture
def harness():
    with open_harness() as harness:
        yield harness


@pytest.fixture
def start_tracking(harness, scene, images):
    """Start the node, and a track on the van in frame 0."""

    def start(*command, **options):
        harness.start_tracker(*command, **options).connect_camera().publish_first_frame(create_image(images[0], 0))
        assert harness.init_target(scene.box(0), class_id="van").success
        return harness

    return start


@pytest.fixture
def offer_candidate(start_tracking, images):
    """Lose the van, and show it again until the node offers it. Return the harness and the next frame's index."""

    def offer():
        harness = start_tracking(reacquisition="confirm")
        harness.subscribe("candidates", Detection2DArray)
        for index in range(1, 11):
            harness.publish_and_wait(create_image(images[0] * 0, index))
        indices = itertools.count(11)

        def has_candidate():
            harness.publish_and_wait(create_image(images[0], next(indices)))
            return harness.received["candidates"] and harness.received["candidates"][-1].detections

        harness.wait_until(has_candidate)
        return harness, next(indices)

    return offer
