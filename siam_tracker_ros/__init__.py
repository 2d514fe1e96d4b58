"""Follow any object in a camera stream."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .tracking.track import State, Track
    from .tracking.tracker import Tracker

# colcon generates `msg` and `srv` into another directory of this name.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = ["State", "Track", "Tracker"]


def __getattr__(name: str) -> object:
    """Load NumPy and OpenCV on first use, so that `siam-tracker --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .tracking import tracker

    return getattr(tracker, name)
