import hypothesis
import pytest

from siam_tracker_ros import Tracker
from siam_tracker_ros.media.scene import Scene

hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def scene():
    return Scene()


@pytest.fixture(scope="session")
def images(scene):
    return [scene.picture(index) for index in range(40)]


@pytest.fixture(scope="session")
def shared_tracker():
    return Tracker(device="cpu")


@pytest.fixture
def tracker(shared_tracker):
    return shared_tracker.spawn()
