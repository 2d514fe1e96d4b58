"""The one schema behind the Python keywords, the command-line options and the ROS parameters."""

from dataclasses import Field, dataclass, fields
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .errors import SettingsError
from .schema import Schema, setting, validate_value
from .tuning import Tuning

_BOOLEAN_WORDS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)


@dataclass(frozen=True, init=False, eq=False)
class Settings(Schema):
    """The fields are the public settings. The defaults suit `fast`, and a model directory may override them.

    The constructor also accepts the values of `Tuning` by dotted name, such as `search.wide_zoom`. Those are not
    dataclass fields, so use `to_mapping` and `replace_values` in place of `asdict` and `replace`.
    """

    attention: bool = setting(True, "Fit spatial and channel attention gates to each target on its first frame.")
    flexible_constraint: bool = setting(True, "Relax the cosine window while the result differs from the template.")
    template_update: bool = setting(True, "Merge confident results into the cumulative template.")
    second_look: bool = setting(
        True,
        "Use the small search crop while steady, search again after a large move or a weak match, and calibrate sizes.",
    )
    redetect: bool = setting(True, "Search the whole frame for a lost target; if false, only near its last position.")
    reacquisition: str = setting(
        "auto",
        "auto resumes a lost track when the evidence is sufficient; confirm only offers the match as a candidate.",
        choices=("auto", "confirm"),
    )
    give_up_after: float = setting(0.0, "Seconds in the state lost after which a track ends; 0 is never.", 0, 86400)
    tracking_threshold: float = setting(0.35, "Minimum confidence of the state tracking.", 0, 1)
    lost_threshold: float = setting(
        0.3, "Confidence below which a frame is a miss; consecutive misses make the state lost.", 0, 1
    )
    window_weight: float = setting(
        0.4, "Weight of the cosine window (pysot's window_influence); higher favors small moves.", 0, 1
    )
    size_penalty: float = setting(
        0.1, "Penalty on a change of size or aspect ratio (pysot's penalty_k); higher favors a constant size.", 0, 10
    )
    size_rate: float = setting(
        0.25, "Size learning rate per frame at a score of 1 (pysot's lr); higher is faster.", 0, 1
    )
    update_interval: int = setting(
        10,
        "Frames between template and constraint updates. Above 1, an update waits for a frame with one search pass.",
        1,
        1000,
    )
    constraint_margin: float = setting(
        2.0, "Standard deviations above its mean at which the feature distance relaxes the window.", 0, 10
    )
    constraint_frames: int = setting(20, "Triggered frames until the window is flat.", 1, 1000)
    attention_steps: int = setting(20, "Gradient steps of the attention fit; more make init slower.", 0, 5000)
    attention_views: int = setting(4, "Shifted crops that the attention is fitted on, besides the template.", 0, 8)
    attention_rate_shallow: float = setting(0.004, "Learning rate of the spatial gate.", 0, 100)
    attention_rate_middle: float = setting(0.05, "Learning rate of the second level's channel gate.", 0, 100)
    attention_rate_deep: float = setting(
        0.0006, "Learning rate of the third level's channel gate. No effect on fast and dba (two levels).", 0, 100
    )

    if TYPE_CHECKING:

        @property
        def tuning(self) -> Tuning: ...

    def __init__(self, **values: Any) -> None:
        known = self.get_fields()
        valid = {name: validate_value(name, known[name], value) for name, value in self.check_names(values).items()}
        for entry in fields(self):
            object.__setattr__(self, entry.name, valid.pop(entry.name, entry.default))
        object.__setattr__(self, "tuning", Tuning.from_mapping(valid))
        if self.lost_threshold > self.tracking_threshold:
            raise SettingsError(
                f"lost_threshold ({self.lost_threshold}) must not exceed tracking_threshold ({self.tracking_threshold})"
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.to_mapping() == other.to_mapping()

    def __hash__(self) -> int:
        return hash(tuple(self.to_mapping().items()))

    @classmethod
    @cache
    def get_fields(cls) -> dict[str, Field]:
        """Map each public and each dotted name to its field."""
        return super().get_fields() | Tuning.get_fields()

    @classmethod
    def parse_value(cls, name: str, text: str) -> Any:
        """Convert command-line text to the type of the setting `name`. A list is written as `1/1.4/2`."""
        cls.check_names({name: text})
        value_type: Any = type(cls.get_fields()[name].default)
        try:
            if value_type is tuple:
                return tuple(map(float, text.split("/")))
            return _BOOLEAN_WORDS[text.strip().lower()] if value_type is bool else value_type(text.strip())
        except (KeyError, ValueError):
            raise SettingsError(f"{name} must be of type {value_type.__name__}, not {text!r}") from None

    def to_mapping(self) -> dict[str, Any]:
        """Return every public and dotted value, such that `Settings(**mapping)` equals this object."""
        return {name: attrgetter(name)(self.tuning if "." in name else self) for name in self.get_fields()}

    def replace_values(self, **changes: Any) -> "Settings":
        return Settings(**(self.to_mapping() | changes))


PAPER_SETTINGS = {
    "second_look": False,
    "update_interval": 1,
    "constraint_margin": 0.0,
    "constraint_frames": 10,
    "attention_steps": 500,
    "attention_views": 0,
    "attention_rate_shallow": 0.02,
    "attention_rate_middle": 0.05,
    "attention_rate_deep": 0.0006,
}
"""The values in SiamSDP's paper."""

PUBLISHED_SETTINGS = {
    kind: {"size_penalty": penalty, "window_weight": window, "size_rate": rate}
    for kind, (penalty, window, rate) in {
        "siamban": (0.085136, 0.463253, 0.444182),
        "siamban-vot2019": (0.001216, 0.334450, 0.463868),
        "siamban-otb": (0.020531, 0.385073, 0.473077),
        "siamrpn": (0.05, 0.42, 0.38),
        "siamrpn-otb": (0.24, 0.5, 0.25),
        "siamrpn-lt": (0.05, 0.28, 0.22),
    }.items()
}
"""The tracking hyperparameters that were published with each checkpoint."""
