"""The loss functions, shared by all heads."""

from torch import Tensor
from torch.nn import functional

from ..models.boxes import compute_iou, to_corners

SCORE_WEIGHT, GIOU_WEIGHT, L1_WEIGHT = 2.0, 2.0, 2.0
REID_WEIGHT, REID_INVERSE_TEMPERATURE = 0.08, 12.0
HARD_NEGATIVE_WEIGHT, HARD_NEGATIVE_MARGIN = 2.0, 1.0
MASKED_LOGIT = -1e4


def compute_tracking_losses(boxes: Tensor, true_corners: Tensor, is_positive: Tensor) -> tuple[Tensor, Tensor]:
    """Return the quality focal loss toward each box's IoU, and the GIoU plus L1 loss of the positive candidates.

    A score therefore estimates the IoU of its box with the target, and is low if the target is absent.
    """
    # Masks replace indexing, which would synchronize a GPU with the host.
    logits = boxes[:, 0]
    predicted = to_corners(boxes[:, 1:].transpose(1, 2))
    expected = true_corners[:, None]
    iou, generalized_iou = compute_iou(predicted, expected)
    quality = iou.detach() * is_positive
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal_loss = (cross_entropy * (logits.sigmoid() - quality) ** 2).sum() / is_positive.sum().clamp(min=len(logits))
    # Every sample has the same weight, however many positive candidates it has.
    weights = is_positive / (is_positive.sum(1, keepdim=True).clamp(min=1) * len(logits))
    sides = (expected[..., 2:] - expected[..., :2]).clamp(min=1).repeat(1, 1, 2)
    l1_error = ((predicted - expected).abs() / sides).mean(2)
    box_loss = ((GIOU_WEIGHT * (1 - generalized_iou) + L1_WEIGHT * l1_error) * weights).sum()
    return SCORE_WEIGHT * focal_loss, box_loss


def compute_mask_loss(logits: Tensor, masks: Tensor, typical_area: float) -> Tensor:
    """Return the cross-entropy of the segmentation mask per `typical_area` mask pixels. Negative labels are ignored."""
    errors = functional.binary_cross_entropy_with_logits(logits.float(), masks.clamp(min=0), reduction="none")
    return (errors * (masks >= 0)).sum() / (typical_area * len(logits))


def compute_reid_loss(embeddings: Tensor, instance_ids: Tensor, is_valid: Tensor) -> Tensor:
    """A first template must be nearer to its latest result than to the batch's other objects and to its hard negative.

    `embeddings` is (batch, first + results + hard negative, embedding_dim).
    """
    first, latest, hard_negative = embeddings[:, 0], embeddings[:, -2], embeddings[:, -1]
    logits = REID_INVERSE_TEMPERATURE * first @ latest.T
    positive = logits.diagonal()
    batch_negatives = logits.masked_fill(instance_ids[:, None] == instance_ids, MASKED_LOGIT).logsumexp(1)
    hard_logits = REID_INVERSE_TEMPERATURE * (first * hard_negative).sum(1)
    errors = functional.softplus(batch_negatives - positive)
    errors = errors + HARD_NEGATIVE_WEIGHT * functional.softplus(hard_logits - positive + HARD_NEGATIVE_MARGIN)
    return REID_WEIGHT * (errors * is_valid).mean()
