"""The scores of an evaluation, and their form in `report.json`."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .adapters import TrackerDescription
from .protocols import ProtocolOptions
from .reliability import Loss, Reliability, StateSummary

REPORT_FORMAT = 1


@dataclass(frozen=True)
class CurveScores:
    """The field names are keys of `report.json`."""

    auc: float
    precision: float
    normalised_precision: float


@dataclass(frozen=True)
class LongTermScores:
    precision: float
    recall: float
    f: float
    threshold: float


@dataclass(frozen=True)
class ResetScores:
    accuracy: float | None
    failures: int
    robustness: float
    """Failures in 100 frames."""
    eao: float | None
    eao_range: tuple[int, int]


@dataclass(frozen=True)
class SequenceScores:
    one_pass: CurveScores
    frame_count: int
    group: str
    multi_start_auc: float | None
    reliability: Reliability

    def to_dict(self) -> dict[str, Any]:
        content = {"frames": self.frame_count, "group": self.group, "reliability": asdict(self.reliability)}
        return asdict(self.one_pass) | content | _omit_none({"starts_auc": self.multi_start_auc})


@dataclass(frozen=True, eq=False)
class AccuracyScores:
    """Over the sequences that have labels after their first frame."""

    one_pass: CurveScores
    curves: dict[str, np.ndarray]
    long_term: LongTermScores
    reliability: Reliability
    multi_start: CurveScores | None
    reset: ResetScores | None
    groups: dict[str, CurveScores]
    benchmarks: dict[str, dict[str, float]]
    sequences: dict[str, SequenceScores]

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self.one_pass),
            "long_term": asdict(self.long_term),
            "reliability": asdict(self.reliability),
            **_omit_none({"starts": self.multi_start and asdict(self.multi_start)}),
            **_omit_none({"restarts": self.reset and asdict(self.reset)}),
            "groups": {name: asdict(scores) for name, scores in self.groups.items()},
            "benchmarks": self.benchmarks,
            "curves": {name: values.round(5).tolist() for name, values in self.curves.items()},
            "sequences": {name: scores.to_dict() for name, scores in self.sequences.items()},
        }


@dataclass(frozen=True)
class TrackerScores:
    description: TrackerDescription
    accuracy: AccuracyScores | None
    update_milliseconds: float | None
    states: StateSummary
    sequence_states: dict[str, StateSummary]
    sequence_losses: dict[str, list[Loss]]

    def to_dict(self) -> dict[str, Any]:
        sequence_states = {
            name: asdict(summary) | {"losses": [asdict(loss) for loss in self.sequence_losses[name]]}
            for name, summary in self.sequence_states.items()
        }
        return {
            **_omit_none(asdict(self.description)),
            **(self.accuracy.to_dict() if self.accuracy else {"auc": None, "precision": None, "sequences": {}}),
            "milliseconds": self.update_milliseconds,
            "states": asdict(self.states) | {"sequences": sequence_states},
        }


@dataclass(frozen=True)
class Difference:
    baseline: str
    measure: str
    """`auc` or `starts_auc`."""
    mean: float
    interval: tuple[float, float] | None

    def to_dict(self) -> dict[str, Any]:
        return {"from": self.baseline, "measure": self.measure, "mean": self.mean, "interval": self.interval}


@dataclass(frozen=True)
class Report:
    data_name: str
    protocol: ProtocolOptions
    warnings: list[str]
    trackers: dict[str, TrackerScores]
    differences: dict[str, Difference]
    versions: dict[str, str]
    hardware: dict[str, str | int]

    @property
    def accuracies(self) -> dict[str, AccuracyScores]:
        return {name: scores.accuracy for name, scores in self.trackers.items() if scores.accuracy}

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": REPORT_FORMAT,
            "data": self.data_name,
            "protocol": asdict(self.protocol),
            "warnings": self.warnings,
            "trackers": {name: scores.to_dict() for name, scores in self.trackers.items()},
            "differences": {name: difference.to_dict() for name, difference in self.differences.items()},
            "versions": self.versions,
            "hardware": self.hardware,
        }


def _omit_none(content: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in content.items() if value is not None}
