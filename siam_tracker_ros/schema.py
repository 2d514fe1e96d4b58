"""Frozen dataclasses whose fields have a description and a validated type and range."""

from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from .errors import SettingsError

_ACCEPTED_TYPES: dict[type, Any] = {float: Real, int: Integral}


def setting(
    default: Any, description: str, low: float | None = None, high: float | None = None, choices: tuple[str, ...] = ()
) -> Any:
    """Declare a field. `low` and `high` bound a number or each number of a tuple; `choices` restricts a string."""
    return field(default=default, metadata={"description": description, "low": low, "high": high, "choices": choices})


def validate_value(name: str, entry: Field, value: Any) -> Any:
    """Return `value` as the type of the field's default, or raise `SettingsError`."""
    if not isinstance(entry.default, tuple):
        return _validate_scalar(name, entry, type(entry.default), value)
    if not isinstance(value, tuple | list) or not value:
        raise SettingsError(f"{name} must be a non-empty list of numbers, not {value!r}")
    return tuple(_validate_scalar(name, entry, float, item) for item in value)


def _validate_scalar(name: str, entry: Field, value_type: type, value: Any) -> Any:
    accepted_type = _ACCEPTED_TYPES.get(value_type, value_type)
    if not isinstance(value, accepted_type) or isinstance(value, bool) != (value_type is bool):
        raise SettingsError(f"{name} must be of type {value_type.__name__}, not {value!r}")
    low, high = entry.metadata["low"], entry.metadata["high"]
    if low is not None and not low <= value <= high:
        raise SettingsError(f"{name} must lie between {low} and {high}, not {value}")
    if (choices := entry.metadata["choices"]) and value not in choices:
        raise SettingsError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value_type(value)


@dataclass(frozen=True)
class Schema:
    """Validates every field on construction."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            object.__setattr__(self, entry.name, validate_value(entry.name, entry, getattr(self, entry.name)))

    @classmethod
    def get_fields(cls) -> dict[str, Field]:
        """Map each accepted name to its field."""
        return {entry.name: entry for entry in fields(cls)}

    @classmethod
    def check_names(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Return `values`, or raise `SettingsError` if it has an unknown name."""
        known = cls.get_fields()
        if unknown := [name for name in values if name not in known]:
            section = str(unknown[0]).rpartition(".")[0]
            similar = [name for name in known if name.rpartition(".")[0] == section]
            listed = ", ".join(similar or (entry.name for entry in fields(cls)))
            raise SettingsError(f"unknown setting {', '.join(map(str, unknown))}; the settings are {listed}")
        return values
