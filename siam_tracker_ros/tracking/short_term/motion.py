"""A constant-velocity model."""

from ...tuning import MotionConfig
from ..scored_box import ScoredBox


class MotionModel:
    """Velocity is per frame, so that the same images give the same boxes at any constant rate."""

    def __init__(self) -> None:
        self.velocity = (0.0, 0.0)

    def observe_move(self, before: ScoredBox, after: ScoredBox, frame_count: int, config: MotionConfig) -> None:
        dx, dy = self.velocity
        self.velocity = (
            dx + config.smoothing * ((after.x - before.x) / frame_count - dx),
            dy + config.smoothing * ((after.y - before.y) / frame_count - dy),
        )

    def reset_velocity(self) -> None:
        self.velocity = (0.0, 0.0)

    def predict_box(self, box: ScoredBox, frame_count: float, config: MotionConfig) -> ScoredBox:
        frame_count = min(frame_count, config.max_gap)
        dx, dy = self.velocity
        return ScoredBox(box.x + frame_count * dx, box.y + frame_count * dy, box.w, box.h, box.score)
