import pytest
import torch
from support.scripted_engine import ScriptedEngine, render_squares

from siam_tracker_ros import State, Tracker


class TensorEngine(ScriptedEngine):
    """Its features require gradients, so that an implicit conversion to NumPy raises, as it does on CUDA."""

    array_module = torch
    download_count = 0

    def __init__(self, has_reid_head):
        super().__init__()
        self._has_reid_head = has_reid_head

    def embed(self, crop):
        output = super().embed(crop)
        return output if self._has_reid_head else output._replace(reid=None)

    def to_device(self, array):
        return torch.tensor(array, requires_grad=True)

    def to_host(self, array):
        self.download_count += 1
        return array.detach().numpy()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Converting a tensor with requires_grad")
@pytest.mark.parametrize("has_reid_head", [True, False])
def test_update_with_device_arrays_downloads_no_features(has_reid_head):
    engine = TensorEngine(has_reid_head)
    tracker = Tracker.from_engine(engine)
    visible = render_squares(target=(100, 100))
    tracker.init(visible, (80, 80, 40, 40))
    engine.download_count = 0
    tracks = [tracker.update(image)[0] for image in [visible] * 20 + [render_squares()] * 8 + [visible] * 12]
    assert tracks[-1].state is State.TRACKING
    assert engine.merge_count > 0
    assert engine.download_count == 0
