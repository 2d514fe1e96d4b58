"""Extends a short clip without a cut, by playing it forward and backward in turn."""


def get_ping_pong_index(step: int, frame_count: int) -> int:
    """Return 0, 1, ..., `frame_count` - 1, `frame_count` - 2, ..., 0, 1, ... for `step` = 0, 1, 2, ..."""
    last_index = frame_count - 1
    return last_index - abs(last_index - step % (2 * last_index)) if last_index else 0
