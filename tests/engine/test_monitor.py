"""The Python interface, and what it says to bad input and bad settings."""

import re
import tomllib

import msgspec
import numpy as np
import pandas as pd
import pytest

import tsmon
from tests.conftest import ROOT
from tests.engine.playing import clock, noise
from tsmon.settings import load_settings


def test_lists_arrays_and_pandas_columns_give_the_same_alerts():
    values = noise(600)
    values[500] = 70
    frame = pd.DataFrame({"series": "s", "time": clock(600), "value": values})
    zoned = frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    expected = tsmon.Monitor().process(np.full(600, "s"), clock(600), values)
    assert len(expected) == 1
    for columns in (
        (["s"] * 600, list(clock(600)), values.tolist()),
        (frame["series"], frame["time"], frame["value"]),
        (frame["series"].astype("category"), zoned, values.repeat(2)[::2]),
    ):
        assert tsmon.Monitor().process(*columns) == expected


def test_empty_input_gives_no_alerts():
    assert tsmon.Monitor().process([], clock(0), []) == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ((["a"], clock(2), [1, 2]), "one length"),
        ((["a"], [1_700_000_000], [1]), "datetime64"),
        ((["a"], np.array(["NaT"], "datetime64[s]"), [1]), r"times\[0\] is NaT"),
        ((["a"], np.array(["9999-01-01"], "datetime64[s]"), [1]), "1678 to 2261"),
        ((["a"], clock(1), ["high"]), "values must be numbers"),
        (([None], clock(1), [1]), r"series\[0\] has no name"),
    ],
)
def test_bad_input_names_its_cause(columns, message):
    with pytest.raises(tsmon.InputError, match=message):
        tsmon.Monitor().process(*columns)


@pytest.mark.parametrize(
    ("monitor", "message"),
    [
        ({"sensitivty": 1}, "monitors[0]: unknown key 'sensitivty'. Did you mean 'sensitivity'?"),
        ({"sensitivity": 3}, "monitors[0].sensitivity: Expected `float` <= 1"),
        ({"zone": "Europe/Berln"}, "Did you mean 'Europe/Berlin'?"),
        ({"series": [{"low": 5, "high": 1}]}, "monitors[0].series[0]: `low` (5.0) is above"),
        ({"detectors": [{"kind": "lofs"}]}, "detectors[0].kind: unknown value 'lofs'. Did you"),
        ({"detectors": [{"kind": "knn", "windw": 8}]}, "Did you mean 'window'?"),
        ({"detectors": [{"kind": "knn", "size": 99}]}, "too large for a `window` of 16"),
        ({"detectors": [{"kind": "knn", "form": "wavelet", "wavelet": "hair"}]}, "hair"),
        ({"detectors": [{"kind": "python", "path": "nowhere:Thing"}]}, "No module named"),
        ({"silent_after": "soon"}, 'silent_after: Expected a duration such as "30s"'),
    ],
)
def test_bad_settings_name_their_place_and_the_fix(monitor, message):
    with pytest.raises(tsmon.InputError, match=re.escape(message)):
        tsmon.Monitor({"monitors": [monitor]})


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.toml")), ids=lambda p: p.name)
def test_every_example_loads(path):
    assert len(load_settings(path).monitors) == len(tomllib.loads(path.read_text())["monitors"])


def test_series_past_the_limit_are_refused_and_the_others_scored():
    monitor = tsmon.Monitor({"max_series": 2})
    with pytest.raises(tsmon.InputError, match="max_series"):
        monitor.process(["a", "b", "c"], clock(3), [1, 2, 3])
    assert monitor.status().names == ["a", "b"]


@pytest.mark.parametrize(("preset", "kibibytes"), [("default", 32), ("light", 2.5)])
def test_state_stays_within_its_budget(preset, kibibytes):
    monitor = tsmon.Monitor({"preset": preset})
    monitor.process("s", clock(30_000), noise(30_000))
    assert len(monitor.snapshot()["series/s"]) <= kibibytes * 1024


@pytest.mark.parametrize(
    ("saved", "message"),
    [(b"\xc1 not state", "cannot load"), (msgspec.msgpack.encode((99, {})), "newer tsmon")],
)
def test_unreadable_state_is_refused(saved, message):
    with pytest.raises(tsmon.InputError, match=message):
        tsmon.Monitor().restore({"series/s": saved})
