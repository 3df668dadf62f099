"""Whatever the bytes, each parser gives a result or a clear error."""

import math
import random
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.io.test_exports import EXPORTS
from tests.io.test_files import ARFF
from tests.io.test_layouts import TEXTS
from tsmon.errors import InputError
from tsmon.io import Fields, SeriesReader, Upload, read_table
from tsmon.io.cells.dates import read_stamp
from tsmon.io.cells.numbers import Numbers
from tsmon.io.cells.times import NO_TIME, Times

SAMPLES = {path.name: path.read_bytes() for path in sorted(EXPORTS.glob("[a-z]*"))}
SAMPLES |= {"a.arff": ARFF.encode()}
LAYOUTS = [text.encode() for text in TEXTS.values()]
PIECES = [*(bytes([byte]) for byte in b",;\t\n\r\"' #{}[]:=\\%?-./09e\0\xff"), b""]
PIECES += [b"null", b"NaN", b"9" * 25, b"1e999", b"[]", b"{}", "²٣".encode(), rb"\ud800"]


def damaged(data, rng):
    data = bytearray(data[: rng.choice([60, 300, None, None])])
    for _ in range(rng.choice([1, 2, 8])):
        at = rng.randrange(len(data) + 1)
        if rng.random() < 0.15:
            data = data.replace(data[at : at + rng.choice([1, 3])] or b",", rng.choice(PIECES))
        else:
            data[at : at + rng.choice([0, 1, 1, 20])] = rng.choice(PIECES)
    return bytes(data)


def read_every_way(upload, fields):
    with suppress(InputError):
        read_table(upload, fields)
    with suppress(InputError):
        reader = SeriesReader(upload, fields)
        batch = reader.read()
        assert batch.values.shape == (len(batch), len(batch.columns))
        assert NO_TIME not in batch.times and reader.inferred()
        reader.quality()


@pytest.mark.timeout(120)
@pytest.mark.parametrize("name", [*SAMPLES, *range(6)])
def test_a_damaged_file_is_read_or_refused(name, rounds=15):
    rng = random.Random(name)
    for _ in range(rounds):
        data = damaged(SAMPLES.get(name) or rng.choice(LAYOUTS), rng)
        read_every_way(Upload(str(name), data), Fields(zone=rng.choice([None, "Europe/Berlin"])))


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "piece", ["1", "1,", "1 ", " ", '"', "'", "\\", "a=", "{", "1:", "\n", "é"]
)
@pytest.mark.parametrize("name", ["historian.csv", "telegraf.lp", "a.arff"])
def test_a_long_run_of_one_piece_takes_no_quadratic_time(name, piece):
    read_every_way(Upload(name, SAMPLES[name] + piece.encode() * 200_000 + b"x\n"), None)


@settings(max_examples=200)
@given(st.text(st.sampled_from("0123456789.,-+e' %()$k"), max_size=9), st.sampled_from(".,"))
def test_a_number_reads_the_same_in_a_column_and_alone(text, decimal):
    numbers = Numbers(decimal)
    alone = numbers.read_one(text)
    for beside in ("1", "word"):
        value = numbers.read(pa.array([text, beside]))[0]
        assert value == alone or (math.isnan(value) and not math.isfinite(alone))


@given(st.floats(-1e12, 1e12), st.sampled_from([",", " ", "'", "\xa0"]))
def test_grouped_numbers_read_back(value, group):
    text = f"{value:,.2f}".replace(",", group)
    swapped = text.translate(str.maketrans(".,", ",."))
    assert Numbers(".").read_one(text) == Numbers(",").read_one(swapped) == float(f"{value:.2f}")


@settings(max_examples=200)
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y", "%Y-%m-%d", "%A %d-%b-%Y"]),
    st.sampled_from([" %H:%M:%S.%f", " %I:%M:%S.%f %p", "T%H:%M:%S,%f%z"]),
)
def test_a_time_reads_back_in_a_column_and_alone(moment, date, clock):
    text = moment.strftime(date + clock)
    exact = int(moment.replace(microsecond=0).timestamp()) * 10**9 + moment.microsecond * 1000
    assert Times(order="dmy").read(pa.array([text]))[0][0] == exact
    assert read_stamp(text, "dmy", False)[0] == exact
