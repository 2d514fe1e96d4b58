import pytest
from support.mavlink import Peer


@pytest.fixture
def peer():
    return Peer()
