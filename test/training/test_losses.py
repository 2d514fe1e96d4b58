import copy
import math

import pytest
import torch

from siam_tracker_ros.training.losses import compute_mask_loss, compute_reid_loss, compute_tracking_losses
from siam_tracker_ros.training.muon import Muon

pytestmark = pytest.mark.slow


def test_tracking_losses_match_a_hand_calculation():
    # The positive candidate covers the left half of the true box: IoU and GIoU 0.5, and one edge off by half a side.
    boxes = torch.tensor([[math.log(3), 5, 10, 10, 20], [0, 50, 50, 10, 10]]).T[None]
    score_loss, box_loss = compute_tracking_losses(
        boxes, torch.tensor([[0.0, 0, 20, 20]]), torch.tensor([[True, False]])
    )
    positive = -(math.log(0.75) + math.log(0.25)) / 2 * (0.75 - 0.5) ** 2
    negative = math.log(2) * 0.5**2
    assert score_loss.item() == pytest.approx(2 * (positive + negative), rel=1e-4)
    assert box_loss.item() == pytest.approx(2 * 0.5 + 2 * 0.5 / 4, rel=1e-4)


def test_mask_loss_ignores_unknown_masks():
    masks = torch.stack([torch.ones(2, 2), torch.full((2, 2), -1.0)])
    assert compute_mask_loss(torch.zeros(2, 2, 2), masks, typical_area=4).item() == pytest.approx(math.log(2) / 2)


def test_reid_loss_requires_the_result_to_be_nearer_than_the_negatives():
    first, second, third = torch.eye(3)
    instance_ids = torch.tensor([1, 2])
    is_valid = torch.tensor([True, True])
    separated = torch.stack([torch.stack([first, first, third]), torch.stack([second, second, third])])
    confused = separated[:, [0, 2, 1]]
    assert compute_reid_loss(separated, instance_ids, is_valid) < 0.001
    assert compute_reid_loss(confused, instance_ids, is_valid) > 1
    assert compute_reid_loss(confused, instance_ids, ~is_valid) == 0
    repeated = separated[[0, 0]]
    assert compute_reid_loss(repeated, torch.tensor([1, 1]), is_valid) < 0.001
    assert compute_reid_loss(repeated, instance_ids, is_valid) > 0.001


@pytest.mark.parametrize("shape", [(32, 48), (48, 32)])
def test_muon_continues_a_run_of_the_pytorch_optimizer(shape):
    torch.manual_seed(0)
    expected = torch.randn(shape)
    reference = torch.optim.Muon([expected], lr=0.1, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
    expected.grad = torch.randn(shape)
    reference.step()
    actual = expected.clone()
    optimizer = Muon([{"params": [actual]}], weight_decay=0.02, dtype=torch.float32)
    optimizer.load_state_dict(copy.deepcopy(reference.state_dict()))
    actual.grad = torch.randn(shape)
    expected.grad = actual.grad.clone()
    reference.step()
    optimizer.step()
    # A step is about 0.02, and the reference rounds to bfloat16.
    torch.testing.assert_close(actual, expected, atol=3e-3, rtol=0)
