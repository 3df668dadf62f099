"""Units that nobody chose, and fields that are not read, are each told once."""

import json
import lzma
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.streams.running import Stored, catch_up, settings_for
from tests.streams.test_replay_equals_live import T, csv_lines, json_lines, old_lines
from tsmon.io import Fields
from tsmon.io.cells.numbers import may_be_number
from tsmon.io.naming import read_cell
from tsmon_streams.checks import check
from tsmon_streams.codecs import build_codec
from tsmon_streams.plan import ServicePlan
from tsmon_streams.store import open_store
from tsmon_streams.store.points import read_points

KILOWATTS = (
    "Field 'power' is written in kW, and 1 kW is read as 1000 W, in limits and alerts too. "
    'To have them in kW, set fields.units = ["kW"].'
)


def records(*cells, start=0):
    return [{"series": "a", "timestamp": T + 60 * at} | one for at, one in enumerate(cells, start)]


@pytest.mark.parametrize(("suffix", "write"), [("jsonl", json_lines), ("csv", csv_lines)])
@pytest.mark.parametrize(
    ("fields", "values", "notices"),
    [
        ({}, [900, 5000, 6000], [KILOWATTS]),
        ({"values": ["power"]}, [900, 5000, 6000], [KILOWATTS]),
        ({"units": ["kW"]}, [0.9, 5, 6], []),
        ({"units": ["W"]}, [900, 5000, 6000], []),
    ],
)
def test_a_conversion_is_announced_once(stored, tmp_path, suffix, write, fields, values, notices):
    lines = write(records({"power": "900 W"}, {"power": "5 kW"}, {"power": "6 kW"}))
    path = tmp_path / f"a.{suffix}"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)}, fields=fields)
    for cut in (-2, -1, None):
        path.write_bytes(b"".join(lines[:cut]))
        catch_up(settings)
    assert ([point[2] for point in stored.points()], stored.notices()) == (values, notices)
    _, monitor = check(ServicePlan.of(settings))
    assert monitor.text.splitlines()[1:] == notices


@pytest.mark.parametrize(("units", "values"), [([], [5, 900]), (["kW"], [5, 0.9])])
def test_a_monitor_that_the_first_release_stored_keeps_its_scale(tmp_path, units, values):
    url, path = tmp_path / "old.db", tmp_path / "both.jsonl"
    url.write_bytes(lzma.decompress(Path(__file__).with_name("names_0001.db.xz").read_bytes()))
    new = json_lines(records({"value": "5 kW"}, {"value": "900 W"}, start=30))
    source, fields = {"kind": "file", "path": str(path)}, {"units": units}
    for count in (1, 2):
        path.write_bytes(b"".join([old_lines(path.name, range(30)), *new[:count]]))
        catch_up(settings_for(str(url), source, name=path.name, fields=fields))
    with open_store(str(url)) as store:
        assert read_points(store, path.name, "a").batch.values[30:, 0].tolist() == values
    assert ["keeps the scale" in one for one in Stored(str(url)).notices()] == [True] * (not units)


@pytest.mark.parametrize("reading", ["value", "temp"])  # the quick way, and the other
@pytest.mark.parametrize(("suffix", "write"), [("jsonl", json_lines), ("csv", csv_lines)])
def test_fields_that_are_not_read_are_named_once(stored, tmp_path, reading, suffix, write):
    cells = {reading: 1.5, "status": 200, "seq": 7, "label": 0, "note": "fine", "skip": 3}
    path = tmp_path / f"a.{suffix}"
    settings = settings_for(
        stored.url, {"kind": "file", "path": str(path)}, fields={"ignore": ["skip"]}
    )
    for count in (3, 6):
        path.write_bytes(b"".join(write(records(*[cells] * count))))
        catch_up(settings)
    assert len([point for point in stored.points() if point[2] == 1.5]) == 6
    named = sorted(notice.split("'")[1] for notice in stored.notices())
    assert named == ["label", "note", "seq", "status"]


def test_a_metric_s_fields_are_told_of_too():
    told = []
    codec = build_codec("line", told=told)
    for _ in range(2):
        codec.decode([b'm x=1,mode="auto",power="5 kW" 1700000000'])
    assert [text for _, text in told] == ["No number, so left out, in field 'mode'.", KILOWATTS]


def test_junk_fields_give_a_bounded_number_of_notices():
    told = []
    junk = records(*({"value": 1, f"text{number}": "x"} for number in range(500)))
    build_codec(told=told).decode(json_lines(junk))
    assert len(told) == 101


@pytest.mark.parametrize("kinds", [2, 200])
def test_a_field_of_words_is_read_once_it_holds_a_number(kinds):
    codec = build_codec()
    words = [{"value": 1, "mode": f"word {number}"} for number in range(kinds)]
    for last, names in [("idle", ["a"]), (True, ["a"]), ("ON", ["a", "a/mode"])] * 2:
        batch = codec.decode(json_lines(records(*words, {"value": 1, "mode": last}))).batch
        assert batch.names == names


@given(st.lists(st.sampled_from([*"0159.,-+eE ()$%'−\u200b\n", "kW", "°C", "m³/h", "On", "no"])))
def test_the_quick_test_passes_every_cell_that_can_be_read(parts):
    value = read_cell("x", cell := "".join(parts), Fields())
    assert value is None or math.isnan(value) or may_be_number(cell), json.dumps(cell)


def test_a_file_is_loaded_in_the_scale_that_its_monitor_keeps(tmp_path, cli):
    url, path, config = tmp_path / "old.db", tmp_path / "more.csv", tmp_path / "tsmon.toml"
    url.write_bytes(lzma.decompress(Path(__file__).with_name("names_0001.db.xz").read_bytes()))
    cells = [{"value": cell} for cell in ("900 W", "5 kW", "6 kW")]
    path.write_bytes(b"".join(csv_lines(records(*cells, start=30))))
    config.write_text('[[monitors]]\nname = "both.jsonl"\nhigh = 10\n')
    done = cli("replay", path, "--config", config, "--store", url)
    assert done.returncode == 0, done.stderr
    with open_store(str(url)) as store:
        assert read_points(store, "both.jsonl", "a").batch.values[30:, 0].tolist() == [0.9, 5, 6]
