import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.reading import points
from tsmon.batch import Batch
from tsmon.errors import InputError
from tsmon.io import Fields, limits
from tsmon_streams.codecs import build_codec, encode

T, ISO = 1773338400, "2026-03-12T18:00:00"
GOOD = {"series": "a", "timestamp": T, "value": 1.5}


def decode(messages, format="json", keys=None, times=None, **fields):
    values = [m if isinstance(m, bytes | None) else json.dumps(m).encode() for m in messages]
    return build_codec(format, Fields(**fields), "topic").decode(values, keys, times)


def series(messages, *arguments, **fields):
    decoded = decode(messages, *arguments, **fields)
    assert not decoded.rejected
    return points(decoded.batch)


@pytest.mark.parametrize(
    "time", [T, T * 10**3, T * 10**6, T * 10**9, float(T), str(T), f"{ISO}Z", ISO,
             "2026-03-12 19:00:00+01:00", "12 Mar 2026 6:00 PM"],
)  # fmt: skip
def test_a_time_reads_the_same_beside_any_other(time):
    assert series([GOOD | {"timestamp": time}, GOOD]) == {"a": [(ISO, 1.5)] * 2}


def test_nanoseconds_stay_exact_beside_fractional_seconds():
    exact = T * 10**9 + 1
    decoded = decode([GOOD | {"timestamp": exact}, GOOD | {"timestamp": T + 0.25}])
    assert decoded.batch.times.tolist() == [exact, T * 10**9 + 250_000_000]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"{", "not valid JSON"),
        (b"", "not valid JSON"),
        (b'{"series": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "nested more deeply"),
        (b'{"a":' * 40 + b"1" + b"}" * 40, "nested more deeply"),
        (b" " * (limits.MESSAGE_BYTES + 1), "over the limit of 16 MiB"),
        (GOOD | {"series": "x" * 1001}, "key is over the limit"),
        (GOOD | {"series": None}, "key 'series' is empty"),
        (GOOD | {"timestamp": "soon"}, "'soon' is not a time"),
        (GOOD | {"timestamp": 10**30}, "is not a time"),
        (GOOD | {"timestamp": "03/04/2026 10:00"}, "date_order"),
        (GOOD | {"value": "unavailable"}, "'unavailable', which is no number"),
        ({"series": "a", "value": 1}, "no field 'timestamp'"),
        ({"series": "a", "timestamp": T}, "no field 'value'"),
        ({"room": "a", "timestamp": T, "value": 1}, "set fields.key"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_bad_message_fails_alone(bad, reason):
    decoded = decode([GOOD, bad, None, GOOD])
    assert decoded.messages.tolist() == [0, 3] and decoded.batch.names == ["a"]
    [(place, why)] = decoded.rejected
    assert place == 1 and reason in why


def test_nan_null_and_infinity_are_missing_and_cost_no_other_point():
    cells = [float("nan"), None, float("inf"), "NaN", "2.5", True]
    decoded = decode([GOOD, [GOOD | {"value": cell} for cell in cells], GOOD])
    assert not decoded.rejected and decoded.messages.tolist() == [0, *[1] * 6, 2]
    np.testing.assert_array_equal(decoded.batch.values[:, 0], [1.5, *[np.nan] * 4, 2.5, 1, 1.5])


def test_a_bad_point_costs_no_other_point_of_its_message():
    decoded = decode([[GOOD, {"series": "a"}, GOOD | {"timestamp": "x"}, GOOD]])
    assert len(decoded.batch) == 2 and [at for at, _ in decoded.rejected] == [0]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ({"sensor_id": 7, "ts": T, "value": 1.5}, ["7"]),
        ({"device": "d", "time": ISO, "temp": 1.5, "hum": 1.5, "seq": 4}, ["d/temp", "d/hum"]),
        ({"timestamp": T, "value": 1.5, "unit": "V"}, ["topic"]),
        ({"host": "h", "ts": T, "metrics": [{"name": "cpu", "value": 1.5}]}, ["h/cpu"]),
        ({"series": "a", "points": [{"timestamp": T, "value": 1.5}]}, ["a"]),
        ({"series": "a", "timestamps": [T], "values": [1.5]}, ["a"]),
        ({"series": "a", "points": [[T, 1.5]]}, ["a"]),
        (GOOD | {"value": "1.5", "tags": [{"k": "x"}, {"k": "y"}]}, ["a"]),
        ({"metrics": [{"name": "m", "tags": {}, "fields": {"f": 1.5}, "timestamp": T}]}, ["m/f"]),
        ({"op": "c", "ts_ms": 5, "before": None, "after": GOOD, "source": {"name": "db"}}, ["a"]),
        (f"{json.dumps(GOOD)}\n{json.dumps(GOOD | {'series': 'b'})}".encode(), ["a", "b"]),
    ],
)
def test_a_topic_needs_no_mapping(message, names):
    assert series([message]) == {name: [(ISO, 1.5)] for name in names}


@pytest.mark.parametrize("prefix", ["", "payload."])
def test_a_debezium_envelope_is_mapped_by_paths(prefix):
    row = {"id": 9, "card": "c1", "amount": 12.5, "at": T * 10**6, "shop": 4}
    event = {"before": None, "after": row, "op": "c"}
    wrapped = {"schema": {"fields": [{"type": "struct"}]}, "payload": event}
    path = f"{prefix}after.".__add__
    decoded = decode(
        [wrapped, wrapped if prefix else event, {"before": row, "after": None, "op": "d"}],
        key=path("card"), time=path("at"), values=(path("amount"),),
        event_id=path("id"), tags=(path("shop"),),
    )  # fmt: skip
    assert points(decoded.batch) == {"c1": [(ISO, 12.5)] * 2}
    assert decoded.batch.event_ids.tolist() == [9, 9]
    assert decoded.batch.tags[path("shop")].tolist() == ["4", "4"]
    assert [at for at, _ in decoded.rejected] == [2]


def test_the_key_and_time_can_be_the_records_own():
    messages, keys = [{"value": 1}, b"2", {"value": 3}], [b"a", b"\0\xff", None]
    decoded = decode(messages, "json", keys, [T * 1000] * 3, key="@key", time="@time")
    assert points(decoded.batch) == {"a": [(ISO, 1)], "00ff": [(ISO, 2)]}
    assert [at for at, _ in decoded.rejected] == [2]


def test_several_values_make_one_row_and_an_absent_one_is_missing():
    messages = [{"m": "x", "t": T, "a": 1, "b": 2}, {"m": "x", "t": T, "b": 3}]
    batch = decode(messages, key="m", time="t", values=("a", "b")).batch
    np.testing.assert_array_equal(batch.values, [[1, 2], [np.nan, 3]])
    assert batch.columns == ("a", "b")


def test_the_points_list_can_be_named():
    message = {"unit": "u", "alarms": [{"x": 1}] * 3, "data": {"rows": [{"at": T, "v": 2}]}}
    fields = {"key": "unit", "time": "at", "values": ("data.rows.v",), "points": "data.rows"}
    assert series([message], **fields) == {"u": [(ISO, 2)]}


def test_line_protocol():
    line = rb'my\ pump,z=1,a=x\,y flow=1.5,starts=3i,on=true,note="a, b=\"c\""'
    decoded = decode([line + b" 1773338400\nbroken\n# note", line], "line", None, [0, T * 1000])
    name = "my pump,a=x,y,z=1"
    assert points(decoded.batch) == {
        f"{name}/flow": [(ISO, 1.5)] * 2,
        f"{name}/starts": [(ISO, 3)] * 2,
    }
    assert [at for at, _ in decoded.rejected] == [0]
    timed = [line + b" 1773338400"]
    assert list(series(timed, "line", key="z")) == ["1/flow", "1/starts"]
    assert decode(timed, "line", values=("flow", "on")).batch.values.tolist() == [[1.5, 1]]


def test_the_repeated_hour_is_told_by_the_records_time():
    message, utc = GOOD | {"timestamp": "2026-10-25 02:30:00"}, 1792888200
    sent = [(utc + 3601) * 1000, (utc + 1) * 1000]
    decoded = decode([message] * 2, "json", None, sent, zone="Europe/Berlin")
    assert (decoded.batch.times // 10**9).tolist() == [utc + 3600, utc]


def test_settings_that_cannot_work_are_refused_at_once():
    with pytest.raises(InputError, match="Did you mean 'json'"):
        build_codec("jsn")
    with pytest.raises(InputError, match="@time"):
        build_codec("json", Fields(time=()))
    with pytest.raises(InputError, match="time_format"):
        build_codec("json", Fields(time_format="%Q"))


@pytest.mark.parametrize("points_per_message", [1, 3])
def test_what_is_encoded_decodes_exactly(points_per_message):
    values = np.array([[0.1], [np.nan], [1e300], [-2.0]])
    batch = Batch(["é", "7"], np.array([0, 0, 1, 1]), np.arange(4) + T * 10**9, values)
    decoded = decode([value for _, value, _ in encode(batch, points_per_message)]).batch
    assert decoded.names == batch.names and decoded.times.tolist() == batch.times.tolist()
    np.testing.assert_array_equal(decoded.values, values)


cells = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | st.just(ISO)
names = st.sampled_from(
    ["series", "timestamp", "value", "values", "event_id", "name", "fields", "tags", "metric",
     "columns", "index", "after", "op", "0", "2026-03-12"]
)  # fmt: skip
documents = st.recursive(
    cells, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4)
)
nearly_good = st.dictionaries(st.sampled_from([*GOOD, "event_id"]), cells).map(GOOD.__or__)
lines = st.text(st.sampled_from('ab ,="\\1i.\n-e#'), max_size=20).map(str.encode)


def rows(decoded, first=0):
    batch = decoded.batch
    ids = [None] * len(batch) if batch.event_ids is None else batch.event_ids.tolist()
    keys = [batch.names[code] for code in batch.codes]
    values = map(repr, batch.values.tolist())
    return list(zip(decoded.messages + first, keys, batch.times, values, ids, strict=True))


@settings(max_examples=150)
@given(st.lists(documents | nearly_good | st.binary(max_size=9), min_size=1, max_size=5))
def test_any_message_decodes_as_it_would_alone_and_untyped(messages):
    together = decode(messages)
    alone = [decode([message], "telegraf") for message in messages]  # which has no typed path
    assert rows(together) == [row for at, each in enumerate(alone) for row in rows(each, at)]
    assert [at for at, _ in together.rejected] == [at for at, a in enumerate(alone) if a.rejected]


@settings(max_examples=150)
@given(st.lists(lines | st.binary(max_size=9), max_size=4))
def test_any_line_is_read_or_rejected_and_costs_no_other(messages):
    decoded = decode([*messages, b"m f=1 1"], "line")
    assert decoded.messages[-1] == len(messages)
