"""The state machine of one target."""

from enum import Enum, auto


class Mode(Enum):
    TRACKING = auto()
    """The local search found the target in the latest frame."""
    COASTING = auto()
    """The local search has missed for a few frames. The size and the template are frozen."""
    LOST = auto()
    """The re-detector searches the frame."""
    PROBATION = auto()
    """The local search follows a box whose identity is in doubt. The state is uncertain, and the gallery frozen."""


class Event(Enum):
    MATCH = auto()
    PROVISIONAL_MATCH = auto()
    """A match after a jump, a crossing or a failed check, for which the evidence is not yet sufficient."""
    MISS = auto()
    TIMEOUT = auto()
    """The miss that reaches `confidence.max_misses`."""


TRANSITIONS = {
    (Mode.TRACKING, Event.MATCH): Mode.TRACKING,
    (Mode.TRACKING, Event.PROVISIONAL_MATCH): Mode.PROBATION,
    (Mode.TRACKING, Event.MISS): Mode.COASTING,
    (Mode.COASTING, Event.MATCH): Mode.TRACKING,
    (Mode.COASTING, Event.PROVISIONAL_MATCH): Mode.PROBATION,
    (Mode.COASTING, Event.MISS): Mode.COASTING,
    (Mode.COASTING, Event.TIMEOUT): Mode.LOST,
    (Mode.LOST, Event.MATCH): Mode.TRACKING,
    (Mode.LOST, Event.MISS): Mode.LOST,
    (Mode.PROBATION, Event.MATCH): Mode.TRACKING,
    (Mode.PROBATION, Event.PROVISIONAL_MATCH): Mode.PROBATION,
    (Mode.PROBATION, Event.MISS): Mode.COASTING,
}
