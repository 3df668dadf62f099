"""The journal's format. `journal_0001.msgpack` is what 0.1.0 packs of `RECORDS`."""

import hashlib
import typing
from pathlib import Path

import numpy as np

from tsmon.alerts.alert import Alert, instant
from tsmon.batch import Batch
from tsmon.engine.processor import (
    AlertVerdict,
    MetricTypes,
    Moved,
    Outage,
    Points,
    SeriesLimit,
    ShapeName,
    Verdicts,
)
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.worker import inputs

RELEASED = Path(__file__).with_name("journal_0001.msgpack")

_BATCH = Batch(
    ["a", "b"],
    np.array([0, 1]),
    np.array([5, 6]),
    np.array([[1.5, np.nan], [2.5, 3.0]]),
    ("x", "y"),
    np.array(["e1", "e2"], object),
    {"shop": np.array([7, 8])},
)
_ALERT = Alert(
    id="id",
    monitor="plant",
    series="a",
    kind="limit",
    severity="warning",
    start=instant(1),
    raised=instant(2),
    end=instant(3),
    score=0.5,
    detector="limit",
    summary="Too high.",
    window=(1.0, 2.0),
)
RECORDS = [
    _BATCH,
    Verdicts(np.array([1, 2]), np.array([True, False]), np.array([8, 9])),
    ShapeName(4, "wear", _ALERT, "a*"),
    Outage(5),
    inputs.Hold(1, _BATCH),
    inputs.Release(6),
    inputs.Tick(7),
    inputs.Adopt({"series/a": b"\x01"}),
    inputs.Remember([b"receipt"]),
    inputs.Listed({"id": True}),
    inputs.Flush(),
    inputs.Seal(),
]
EVERY_KIND = [*RECORDS, Moved(["a"]), inputs.Skip([5], [b"digest"]), SeriesLimit(9), inputs.Voted()]
EVERY_KIND += [inputs.Relearn(["a"]), inputs.KnownAs({"new": "id"})]
EVERY_KIND += [MetricTypes({"jobs": "counter"}), inputs.Note({"a": [1], "b": None})]
EVERY_KIND += [AlertVerdict(4, _ALERT, False), SeriesLimit(9, 3)]


def test_every_input_has_a_tag_and_an_example():
    kinds = set(typing.get_args(inputs.Input))
    assert kinds == set(inputs.TAGS.values()) == {type(record) for record in EVERY_KIND}


def test_records_are_read_as_written_now_or_as_released():
    assert repr(list(inputs.unpack(inputs.pack(EVERY_KIND)))) == repr(EVERY_KIND)
    assert repr(list(inputs.unpack(RELEASED.read_bytes()))) == repr(RECORDS)


def test_a_series_limit_is_read_with_or_without_the_number_scored():
    tag = b"\x92\xabSeriesLimit"
    stored = b"\x92" + tag + b"\x81\xa4most\x09" + tag + b"\x82\xa4most\x09\xa6scored\x03"
    assert list(inputs.unpack(stored)) == [SeriesLimit(9), SeriesLimit(9, 3)]


def test_many_long_names_are_compressed_in_the_journal_and_in_blocks():
    names = [f'heat{{instance="boiler-{number}.example.org",job="plant"}}' for number in range(99)]
    batch = Batch(names, np.arange(99), np.arange(99), np.ones((99, 1)))
    journal, row = inputs.pack([batch]), PointBlock.of(Points.unscored(batch)).to_row()
    assert max(len(journal), len(row["data"])) < len("".join(names))
    assert repr(list(inputs.unpack(journal))) == repr([batch])
    assert repr(PointBlock.unpack(row["data"]).to_points().batch) == repr(batch)


def test_a_row_keeps_its_digest():
    written = b"('a', 5, [1.5, nan], 'e1', 7)"
    assert inputs.digests(_BATCH)[0] == hashlib.sha256(written).digest()[:12]
