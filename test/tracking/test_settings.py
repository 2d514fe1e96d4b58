import json
import pickle

import pytest

from siam_tracker_ros.errors import SettingsError
from siam_tracker_ros.settings import Settings


def test_dotted_name_overrides_one_value_and_survives_later_changes(tracker):
    tracker.configure(**{"search.wide_zoom": 2})
    settings = tracker.spawn(attention=False).settings
    assert (settings.tuning.search.wide_zoom, settings.attention) == (2.0, False)
    assert settings.tuning.motion == Settings().tuning.motion


def test_settings_round_trip_through_json_and_pickle():
    settings = Settings(size_rate=0.5, **{"redetection.global_zooms": [1, 2]})
    assert Settings(**json.loads(json.dumps(settings.to_mapping()))) == settings != Settings(size_rate=0.5)
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"search.wide": 2}, "unknown setting search.wide; the settings are search.steady_confidence"),
        ({"nowhere.wide": 2}, "unknown setting nowhere.wide; the settings are attention"),
        ({"search.wide_zoom": 0}, "search.wide_zoom must lie between 1 and 10"),
        ({"redetection.global_zooms": []}, "non-empty list"),
        ({"redetection.global_zooms": [1, "2"]}, "must be of type float"),
        ({"lost_threshold": 0.6}, r"lost_threshold \(0.6\) must not exceed tracking_threshold"),
    ],
)
def test_invalid_value_raises_with_its_name(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings(**values)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [("attention", "False", False), ("motion.max_gap", "3", 3), ("redetection.global_zooms", "1/1.5", (1.0, 1.5))],
)
def test_parse_value_converts_to_type_of_setting(name, text, expected):
    assert Settings.parse_value(name, text) == expected


def test_parse_value_with_wrong_type_raises():
    with pytest.raises(SettingsError, match="attention must be of type bool"):
        Settings.parse_value("attention", "maybe")
