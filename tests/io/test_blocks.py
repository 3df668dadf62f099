"""What only a later part of a file shows."""

import numpy as np
import pandas as pd
import pytest

from tests.io.reading import read, reader
from tsmon.errors import InputError
from tsmon.io import Fields, Upload, read_table
from tsmon.io.formats import text


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 16_384)


def test_the_order_of_dates():
    times = pd.date_range("2026-03-01", periods=4000, freq="5min").as_unit("ns")
    content = "time,x\n" + "".join(f"{time:%m/%d/%Y %H:%M},1.5\n" for time in times)
    np.testing.assert_array_equal(reader(content).read().times, times.asi8)


def test_a_second_series_and_a_late_sensor():
    rows = [f"{1773338400 + n},{'ab'[n // 2000]},1.5,{'2.5' * (n > 3000)}\n" for n in range(4000)]
    again = [f"{1773338400 + n % 2000}{row[10:]}" for n, row in enumerate(rows)]
    fields = reader("time,room,x,late\n" + "".join(again)).fields
    assert (fields.key, fields.values) == (("room",), ("x", "late"))


def test_text_a_header_and_a_quoted_line_end():
    rows = "".join(f'{1773338400 + n},{n}.5,"a\nb"\n' for n in range(2000))
    told = reader(f"time,x,note\n{rows}time,x,note\n1773348400,NaN,\n{rows}1773348401,Bad,\n")
    assert len(told.read()) == 4002 and told.progress == 1
    assert told.quality()[0] == "x: 2 missing ('NaN' × 1, 'Bad' × 1)"


def test_the_line_of_a_fault():
    with pytest.raises(InputError, match="line 9002 has 3 cells"):
        read("a,b\n" + "1.5,2.5\n" * 9000 + "1,2,3\n")


def test_a_late_field_in_json_lines():
    line = '{"t": "2026-03-12T18:00:00+01:00", "m": {"a": 1%s}}\n'
    batch = reader(line % "" * 900 + line % ', "b": 2' * 900, zone="Asia/Tokyo").read()
    assert batch.columns == ("m.a", "m.b") and np.nansum(batch.values) == 3600
    assert set(batch.times.tolist()) == {1773334800 * 10**9}


def test_blocks_that_threads_share(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**21)
    monkeypatch.setattr("tsmon.threads.thread_count", lambda: 3)
    rows = np.arange(150_000)
    batch = reader("time,series,value\n" + "".join(f"{n},s{n % 7},{n}.5\n" for n in rows)).read()
    np.testing.assert_array_equal(batch.values[:, 0], rows + 0.5)
    np.testing.assert_array_equal(batch.codes, rows % 7)


def test_a_letter_that_is_not_ascii():
    content = "time,series,value\n" + "1773338400,a,1\n" * 3000 + "1773338400,Süd,2\n"
    assert reader(content.encode("cp1252")).read().names == ["a", "Süd"]


@pytest.mark.parametrize("shift", range(3))
def test_a_block_that_ends_within_a_character(shift):
    row = '{"series": "' + "温" * 300 + '", "t": 1773338400, "value": 1}'
    assert reader(f"[{' ' * shift}{','.join([row] * 100)}]").read().names == ["温" * 300]


@pytest.mark.parametrize("zone", [None, "+01:00"])
@pytest.mark.parametrize("late", ["", "soon,2026-03-12T18:00Z,2.5,Bad, ?\n", ",,,, b \n"])
def test_a_table_is_typed_as_if_it_were_one_block(monkeypatch, late, zone):
    row = "2026-03-12 18:00:{0:02},2026-03-12T18:00:{0:02}+02:00,{0},{0}.25,k{0}\n".format
    body = "".join(map(row, range(60))) * 20
    upload = Upload("a.csv", f"local,zoned,n,x,word\n{body}{late}{body}".encode())
    in_blocks = read_table(upload, Fields(zone=zone))
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**22)
    whole = read_table(upload, Fields(zone=zone))
    pd.testing.assert_frame_equal(in_blocks, whole)
    assert in_blocks.attrs == whole.attrs
