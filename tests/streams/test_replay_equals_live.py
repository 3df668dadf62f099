"""The same records give the same series, readings and alerts in a replay and live."""

import csv
import io
import json
import lzma
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsmon
from tests.io.reading import points
from tests.streams.running import Stored, catch_up, settings_for
from tsmon.errors import InputError
from tsmon.io import Fields, SeriesReader, Upload
from tsmon.offline.analysis.summary import quality_lines
from tsmon.settings import load_settings
from tsmon_streams.codecs import build_codec, encode
from tsmon_streams.sources.csv_lines import CsvLines
from tsmon_streams.store import open_store
from tsmon_streams.store.points import read_all_points
from tsmon_streams.store.rounding import round_scores

T = 1_700_000_000
RULES = [{"match": "*water_leak", "high": 0.5}, {"match": "*wait", "high": 5000}]
CELLS = {
    "value": lambda draw, fault: round(draw.gauss(20, 1) + 90 * fault, 2),
    "temp": lambda draw, fault: round(draw.gauss(70, 1) + 90 * fault, 2),
    "battery": lambda draw, fault: str(draw.randint(80, 90)),
    "humidity": lambda draw, fault: draw.choice(["41 %", "43.5%", 42, "n/a", None]),
    "wait": lambda draw, fault: "9 s" if fault else draw.choice(["900 ms", "1.2 s", 950]),
    "water_leak": lambda draw, fault: fault,
    "charging": lambda draw, fault: draw.random() < 0.5,
    "pump": lambda draw, fault: draw.choice(["ON", "OFF"]),
    "NO2": lambda draw, fault: draw.randint(10, 40),
    "air.speed": lambda draw, fault: round(draw.random(), 2),
}
EXTRAS = {"seq": lambda row: row, "unit": lambda row: "V", "event_id": lambda row: f"e{row}"}
KEYS = [
    [{}],
    [{"series": "a"}, {"series": "b"}],
    [{"sensor": "boiler"}, {"sensor": " tank "}],
    [{"sensor_id": 7}, {"sensor_id": 8}],
    [{"host": "h", "device": "d"}, {"host": "h", "device": "e"}],
]


def draw_records(seed, steps):
    """Each key has fields of its own, and a record may lack some, or begin to have them late."""
    draw, records = random.Random(seed), []
    extras = draw.sample(list(EXTRAS), draw.randint(0, 2))
    fields = draw.sample(list(CELLS), draw.choice([1, 1, 2, 3, 6]))
    keys = [(key, draw.sample(fields, draw.randint(1, len(fields)))) for key in draw.choice(KEYS)]
    for step in range(steps):
        for key, own in draw.sample(keys, len(keys)):
            present = [own[0], *(name for name in own[1:] if step > 3 and draw.random() < 0.8)]
            draw.shuffle(present)
            fault = step % 100 in (70, 71)
            cells = {name: CELLS[name](draw, fault) for name in present}
            cells |= {name: EXTRAS[name](len(records)) for name in extras}
            records.append(key | {"timestamp": T + 60 * step} | cells)
    return records


def json_lines(records):
    def nested(record):
        rest = {name: cell for name, cell in record.items() if name != "air.speed"}
        return rest | ({"air": {"speed": record["air.speed"]}} if "air.speed" in record else {})

    return [json.dumps(nested(record)).encode() + b"\n" for record in records]


def csv_lines(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: 0 for record in records for name in record}))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode().splitlines(keepends=True)


def decoded(messages, fields, cuts=(), format="json"):
    found = {}
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        result = build_codec(format, fields, "plant").decode(messages[start:stop])
        assert not result.rejected
        for name, rows in points(result.batch).items():
            found.setdefault(name, []).extend(rows)
    return found


@pytest.mark.parametrize("seed", range(60))
def test_files_frames_and_messages_give_the_same_readings(seed):
    records, fields = draw_records(seed, 30), Fields(watch=("*water_leak",))
    lines = json_lines(records)
    batch = SeriesReader(Upload("plant.jsonl", b"".join(lines)), fields).read()
    expected = points(batch)
    assert expected
    cuts = sorted(random.Random(seed).sample(range(1, len(lines)), 4))
    assert decoded(lines, fields, cuts) == decoded(lines, fields, format="telegraf") == expected
    assert decoded([value for _, value, _ in encode(batch, 3)], fields) == expected
    backwards = Upload("plant.csv", b"".join(csv_lines(records[::-1])))
    assert points(SeriesReader(backwards, fields).read()) == expected
    from_frame = points(SeriesReader(pd.DataFrame(records), fields).read())
    assert {"plant" if name == "value" else name: v for name, v in from_frame.items()} == expected


@pytest.mark.parametrize("seed", range(100, 110))
@pytest.mark.parametrize(("suffix", "write"), [("jsonl", json_lines), ("csv", csv_lines)])
def test_a_replay_equals_a_worker_that_restarts(tmp_path, seed, suffix, write):
    lines, path = write(draw_records(seed, 200)), tmp_path / f"plant.{suffix}"
    stored = Stored(str(tmp_path / "store.db"))
    source = {"kind": "file", "path": str(path)}
    settings = settings_for(stored.url, source, series=RULES, silent=False)
    for cut in (2, random.Random(seed).randrange(3, len(lines)), len(lines)):
        path.write_bytes(b"".join(lines[:cut]))
        catch_up(settings)
    replayed = tsmon.replay(path, settings)
    scores = replayed.scores.dropna(subset="value")
    kept = round_scores(scores["score"].to_numpy(), scores["expected_low"].to_numpy())
    rows = scores.assign(timestamp=scores["timestamp"].astype("int64"), score=kept).fillna(-1)
    expected = sorted(rows[["series", "timestamp", "value", "score"]].itertuples(False, None))
    assert [row for row in stored.points() if row[2] != -1] == expected

    def told(alerts):
        return sorted((each.series, each.kind, str(each.raised), each.summary) for each in alerts)

    assert told(stored.alerts()) == told(replayed.alert_list)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"sensor": "boiler", "temp": 95}, {"boiler/temp": 95}),
        ({"series": "a", "value": 1, "battery": 90}, {"a": 1, "a/battery": 90}),
        ({"value": 1, "battery": "90%"}, {"plant": 1, "battery": 90}),
        ({"sensor": 7, "temp": 95}, {"7/temp": 95}),
        ({"sensor": 512}, {"sensor": 512}),
        ({"series": "a", "value": "1.2 s"}, {"a": 1200}),
        ({"series": "a", "wait (s)": "900 ms"}, {"a/wait (s)": 0.9}),
        ({"series": "a", "temp": "293 K", "hits": "2 K"}, {"a/temp": 293, "a/hits": 2000}),
        ({"series": "a", "water_leak": True, "x": 90}, {"a/water_leak": 1, "a/x": 90}),
        ({"series": "a", "charging": True, "state": "OFF"}, {"a/state": 0}),
        ({"series": "door", "open": True, "x": 90}, {"door/open": 1, "door/x": 90}),
        ({"series": "a", "data": {"value": 1}, "b": {"value": 2}}, {"a": 1, "a/b.value": 2}),
        ({"series": "a", "air_quality": 3, "status": 1, "seq": 5}, {"a/air_quality": 3}),
        ({"name": "m", "tags": {"cpu": "0"}, "fields": {"water_leak": True, "x": 2, "up": True}},
         {"m,cpu=0/water_leak": 1, "m,cpu=0/x": 2}),
    ],
)  # fmt: skip
def test_the_names_and_readings_of_a_record(cells, expected):
    message = json.dumps({"timestamp": T} | cells).encode()
    fields = Fields(watch=("*/water_leak", "door/*"))
    from_file = points(SeriesReader(Upload("plant.json", message), fields).read())
    assert from_file == decoded([message], fields)
    assert {name: rows[0][1] for name, rows in from_file.items()} == expected


@pytest.mark.parametrize(
    "time",
    [
        {"date": "2026-03-12", "time": "18:00:00"},
        {"time": "18:00", "date": "12.03.2026"},
        {"timestamp": "2026-03-12 19:00:00", "timezone": "Europe/Berlin"},
        {"timestamp": "2026-03-12 13:00:00", "tz": "EST"},
        {"timestamp": "2026-03-12T18:00:00Z", "tz": "Asia/Tokyo"},
    ],
)
@pytest.mark.parametrize("fields", [Fields(), Fields(values=("value",))])
def test_a_time_in_several_fields(time, fields):
    message = json.dumps({"series": "a", "value": 1} | time).encode()
    from_file = points(SeriesReader(Upload("plant.json", message), fields).read())
    assert from_file == decoded([message], fields) == {"a": [("2026-03-12T18:00:00", 1)]}


def test_a_column_of_words_renames_nothing_in_a_file_that_was_followed_before():
    lines = csv_lines([{"sensor": "a", "timestamp": T, "temp": 1.5, "pump": "ON", "leak": True}])
    decoder = CsvLines("a.csv", Fields(watch=("*/leak",)))
    decoder.listed = True
    decoder.learn(b"".join(lines))
    assert list(points(decoder.decode([lines[1].strip()]).batch)) == ["a"]


def test_a_bare_word_is_a_reading():
    codec = build_codec("json", Fields(key="@key", time="@time", units=("s",)))
    result = codec.decode([b"ON", b"OFF", b"900 ms", b"offline"], [b"a"] * 4, [T * 1000] * 4)
    assert result.batch.values[:, 0].tolist() == [1, 0, 0.9]
    assert [at for at, _ in result.rejected] == [3]


def test_the_readings_of_one_event_are_no_repeats_of_each_other():
    message = json.dumps({"series": "a", "timestamp": T, "id": 1, "x": 1, "y": 2}).encode()
    ids = build_codec("json", Fields(event_id="id")).decode([message] * 2).batch.event_ids.tolist()
    assert ids[0] != ids[1] and ids[:2] == ids[2:]


def test_events_are_totalled_under_their_key_both_ways():
    monitor = load_settings({"aggregate": {"every": "1m", "value": "amount"}}).monitors[0]
    message = json.dumps({"series": "shop", "timestamp": T, "items": 3, "amount": 9.5}).encode()
    live = build_codec("json", monitor.input_fields).decode([message]).batch
    read = SeriesReader(Upload("a.json", message), monitor.input_fields).read()
    for batch in (live, read):
        assert batch.names == ["shop"]
        assert batch.values[:, batch.columns.index("amount")].tolist() == [9.5]


def test_a_replay_names_the_rules_that_match_nothing():
    frame = pd.DataFrame({"sensor": "boiler", "timestamp": T + np.arange(9), "temp": 95})
    result = tsmon.replay(frame, {"series": [{"match": "boiler"}, {"match": "*/temp"}]})
    told = [line for line in quality_lines(result) if "rule" in line]
    assert told == ["The rule for 'boiler' matches none of boiler/temp."]


def test_a_worker_names_the_rules_that_match_nothing(stored, tmp_path):
    (path := tmp_path / "a.jsonl").write_bytes(old_lines("lone.jsonl", range(3)))
    rules = [{"match": "boiler"}, {"match": "*/temp"}]
    catch_up(settings_for(stored.url, {"kind": "file", "path": str(path)}, series=rules))
    assert stored.notices() == ["The rule for 'boiler' matched no series so far."]


def test_files_of_two_sensors_are_not_read_as_one(tmp_path):
    for name, first in (("a", 0), ("b", 1), ("later", 9)):
        pd.DataFrame({"time": T + first + np.arange(9), "temp": 1.5}).to_csv(tmp_path / name)
    with pytest.raises(InputError, match="--per-file"):
        tsmon.replay([tmp_path / "a", tmp_path / "b"])
    joined = tsmon.replay([tmp_path / "a", tmp_path / "later"])
    assert joined.series_names == ["temp"]
    assert any("--per-file keeps them apart" in line for line in quality_lines(joined))


def test_a_limit_never_changes_its_unit_unasked():
    frame = pd.DataFrame({"time": T + np.arange(9), "power": ["5 kW"] * 8 + ["11 kW"]})
    with pytest.raises(InputError, match=r'fields.units = \["kW"\]'):
        tsmon.replay(frame, {"monitors": [{"high": 10}]})
    result = tsmon.replay(frame, {"monitors": [{"high": 10, "fields": {"units": ["kW"]}}]})
    assert result.alerts["observed"].tolist() == [11]


def test_a_replay_says_that_it_reads_no_topic_of_labels():
    frame = pd.DataFrame({"time": T + np.arange(9), "series": "c", "id": range(9), "value": 1.5})
    labels = {"delay": "1d", "source": {"kind": "kafka", "topic": "labels"}}
    monitor = {"fields": {"event_id": "id"}, "transactions": {}, "labels": labels}
    lines = quality_lines(tsmon.replay(frame, {"monitors": [monitor]}))
    assert any("labels.source is read only live" in line for line in lines)


@pytest.mark.parametrize(("old", "key"), [(True, "shop/amount"), (False, "shop")])
def test_events_keep_the_names_that_their_store_has(tmp_path, old, key):
    """In events_0001.db.xz, 0.1.0 followed the first 30 records."""
    url, path = tmp_path / "old.db", tmp_path / "a.jsonl"
    if old:
        url.write_bytes(lzma.decompress(Path(__file__).with_name("events_0001.db.xz").read_bytes()))
    records = [{"series": "shop", "timestamp": T + 60 * step, "amount": 2} for step in range(50)]
    for steps in (40, 50):
        path.write_bytes(b"".join(json_lines(records[:steps])))
        source = {"kind": "file", "path": str(path)}
        catch_up(settings_for(str(url), source, name="sales", aggregate={"every": "1m"}))
    with open_store(str(url)) as store:
        batches = [each.batch for each in read_all_points(store, "sales")]
    assert {name.rpartition("/")[0] for each in batches for name in each.names} == {key}
    assert max(each.times.max() for each in batches) > (T + 60 * 45) * 10**9


# names_0001.db.xz is a store in which 0.1.0 followed or loaded the first 30 records of each.
OLD = {
    "lone.jsonl": ({"sensor": "boiler", "temp": 70}, {}, {"boiler/temp": 40}),
    "both.jsonl": ({"series": "a", "value": 1, "battery": 90}, {}, {"a": 40, "a/battery": 10}),
    "lone.csv": ({"sensor": "boiler", "temp": 70}, {}, {"boiler": 40}),
    "both.csv": ({"series": "a", "value": 1, "battery": 90}, {}, {"a/value": 40, "a/battery": 40}),
    "loaded.jsonl": ({"sensor": "boiler", "temp": 70}, {"values": ["temp"]}, {"boiler": 40}),
}


def old_lines(name, steps):
    records = [OLD[name][0] | {"timestamp": T + 60 * step} for step in steps]
    return b"".join((csv_lines if name.endswith("csv") else json_lines)(records))


@pytest.mark.parametrize("name", OLD)
def test_series_in_an_old_store_go_on_under_their_names(tmp_path, name):

    url, path = tmp_path / "old.db", tmp_path / name
    url.write_bytes(lzma.decompress(Path(__file__).with_name("names_0001.db.xz").read_bytes()))
    _, fields, expected = OLD[name]
    for steps in (35, 40):
        path.write_bytes(old_lines(name, range(steps)))
        source = {"kind": "file", "path": str(path)}
        catch_up(settings_for(str(url), source, name=name, fields=fields))
    with open_store(str(url)) as store:
        batches = [each.batch for each in read_all_points(store, name)]
    found = {
        (each.names[c], t) for each in batches for c, t in zip(each.codes, each.times, strict=True)
    }
    assert Counter(series for series, _ in found) == expected
