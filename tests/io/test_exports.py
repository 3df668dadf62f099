"""The same readings as a dozen tools export them, and the public data sets as they come."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff

from tests.io.reading import points
from tsmon.errors import InputError
from tsmon.io import Fields, SeriesReader, read_table
from tsmon_streams.codecs import build_codec

EXPORTS = Path(__file__).parent / "exports"
READABLE = sorted({p.name for p in EXPORTS.glob("[a-z]*")} - {"ambiguous_dates.csv"})


def expected():
    found = {}
    for row in csv.DictReader((EXPORTS / "expected.csv").read_text().splitlines()):
        found.setdefault(row["series"], []).append((row["timestamp"][:-1], float(row["value"])))
    return found


@pytest.mark.parametrize("name", READABLE)
def test_each_export_gives_the_same_readings(name):
    found = points(SeriesReader(EXPORTS / name).read())
    assert len(found) == 2
    for word, readings in expected().items():
        assert [found[series] for series in found if word in series] == [readings]


@pytest.mark.parametrize("name", READABLE)
def test_the_inferred_fields_read_the_file_the_same_way(name):
    first = SeriesReader(EXPORTS / name)
    again = SeriesReader(EXPORTS / name, first.fields)
    assert list(points(again.read()).values()) == list(points(first.read()).values())


@pytest.mark.parametrize(("name", "format"), [("telegraf.lp", "line"), ("telegraf.jsonl", "json")])
def test_messages_give_the_series_that_their_file_does(name, format):
    decoded = build_codec(format).decode((EXPORTS / name).read_bytes().splitlines())
    assert not decoded.rejected
    assert points(decoded.batch) == points(SeriesReader(EXPORTS / name).read())


def test_ambiguous_dates_are_refused_until_the_order_is_given():
    path = EXPORTS / "ambiguous_dates.csv"
    with pytest.raises(InputError, match=r"ambiguous_dates.csv: column 'time'.*--date-order"):
        SeriesReader(path)
    for order, day in (("dmy", "2026-04-03"), ("mdy", "2026-03-04")):
        found = points(SeriesReader(path, Fields(date_order=order)).read())
        assert next(iter(found.values()))[0] == (f"{day}T00:00:00", 21.41)


def test_what_was_inferred_and_missing_is_told():
    reader = SeriesReader(EXPORTS / "campbell_toa5.dat")
    reader.read()
    assert reader.inferred() == [
        "format: CSV, separator comma, header on line 2",
        "time: TIMESTAMP (UTC unless a time says otherwise)",
        "key: none",
        "values: temp, pressure",
        "not monitored: RECORD (row counter)",
    ]
    assert reader.quality() == ["pressure: 1 missing ('NAN' × 1)"]


def test_skab_reads_as_pandas_does_when_told_how(public_data):
    files = sorted((public_data / "skab").rglob("*.csv"))
    assert len(files) == 35
    for path in files:
        frame = pd.read_csv(path, sep=";", index_col=0)
        frame = frame.drop(columns=["anomaly", "changepoint"], errors="ignore")
        batch = SeriesReader(path).read()
        assert batch.columns == tuple(frame) and not batch.keyed
        np.testing.assert_allclose(batch.values, frame, rtol=1e-15)
        np.testing.assert_array_equal(batch.times, pd.to_datetime(frame.index).as_unit("ns").asi8)


def test_weka_reads_as_scipy_does(public_data):
    compared = 0
    for path in sorted((public_data / "weka").glob("*.arff")):
        frame, text = read_table(path), path.read_text().lower()
        body = text[text.rindex("@data") :].splitlines()[1:]
        assert len(frame) == sum(line.strip()[:1] not in ("", "%") for line in body)
        try:
            rows, _ = arff.loadarff(path)
        except ValueError:  # SciPy trips over spaces around labels
            continue
        compared += 1
        for name, (_, cells) in zip(rows.dtype.names, frame.items(), strict=True):
            if rows[name].dtype.kind == "f":
                np.testing.assert_array_equal(cells, rows[name])
            elif rows[name].dtype.kind == "S":
                theirs = [label.decode().strip("'") for label in rows[name]]
                assert cells.astype(object).fillna("?").tolist() == theirs
    assert compared >= 15
