"""A growing file."""

import gzip
import shutil
import zlib
from contextlib import closing
from unittest import mock

import pytest

from tests.streams.running import (
    catch_up,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)
from tsmon.io.fields import Fields
from tsmon_streams.codecs import build_codec
from tsmon_streams.sources import file
from tsmon_streams.sources.csv_lines import CsvLines

BATCH = readings(points=300, faults=0.01)
LINES = [line + b"\n" for line in messages(BATCH)]


def append(path, lines):
    with path.open("ab") as file:
        file.write(b"".join(lines))


def test_a_file_is_followed_through_half_lines_rotation_and_restarts(stored, tmp_path):
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    with running(settings) as service:
        append(path, [*LINES[:100], LINES[100][:20]])
        service.until(lambda: len(stored.points()) == 100, "the whole lines")
        append(path, [LINES[100][20:], *LINES[101:200]])
        path.rename(tmp_path / "points.jsonl.2")
        append(path, LINES[200:300])
        service.until(lambda: len(stored.points()) == 300, "the new file")
    append(path, LINES[300:400])
    path.rename(tmp_path / "points.jsonl.1")
    append(path, LINES[400:])
    catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert not stored.rejected()


def test_a_rewritten_file_is_read_from_its_start(stored, tmp_path):
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    for lines in (LINES[:100], LINES[100:]):
        path.write_bytes(b"".join(lines))
        catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert "Reading it from its start" in stored.notices()[0]


def test_a_growing_csv_keeps_its_header_and_sets_bad_lines_aside(stored, tmp_path):
    path = tmp_path / "logger.csv"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    append(
        path, [b"\xef\xbb\xbfPlot title: plant\r\ntime,flow,heat\r\n2024-05-01 10:00:00,1.5,20\r\n"]
    )
    catch_up(settings)
    append(path, [b"2024-05-01 10:01:00,2.5,21\r\nrebooted\r\n2024-05-01 10:02:00,3.5,22\r\n"])
    catch_up(settings)
    expected = [("flow", x) for x in (1.5, 2.5, 3.5)] + [("heat", x) for x in (20, 21, 22)]
    assert [(name, value) for name, _, value, _ in stored.points()] == expected
    assert [row["place"] for row in stored.rejected()] == ["logger.csv line 5"]


def rotate(path, how):
    """As logrotate does by default, with `dateext`, and with `copytruncate`."""
    older = len(list(path.parent.glob("points*"))) - 1
    if how == "dated":
        path.rename(path.with_name(f"points-2026010{older}.jsonl"))
    else:
        for number in range(older, 0, -1):
            shutil.move(f"{path}.{number}", f"{path}.{number + 1}")
        (shutil.copy if how == "copied" else shutil.move)(path, f"{path}.1")
    path.write_bytes(b"")


@pytest.mark.parametrize("read_at_the_stop", [0, 50])
@pytest.mark.parametrize("how", ["numbered", "dated", "copied"])
def test_no_rotation_is_skipped_or_read_twice(stored, tmp_path, monkeypatch, how, read_at_the_stop):
    monkeypatch.setattr(file, "_ROTATION_SECONDS", 0)
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    append(path, [b"from before the first start\n"])
    rotate(path, how)
    append(path, LINES[:read_at_the_stop])
    catch_up(settings)
    for start in (read_at_the_stop, 100, 200):
        append(path, LINES[start : start // 100 * 100 + 100])
        rotate(path, how)
    append(tmp_path / "points-2.jsonl.new", [b"another sender's\n"])
    catch_up(settings)
    append(path, LINES[300:])
    catch_up(settings)
    assert stored.results() == unbroken(settings, BATCH)
    assert not stored.rejected()
    assert not stored.notices()


def test_a_compressed_rotation_is_reported_and_the_later_ones_are_read(stored, tmp_path):
    path = tmp_path / "points.jsonl"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    append(path, LINES[:10])
    catch_up(settings)
    (tmp_path / "points.jsonl.2.gz").write_bytes(gzip.compress(b"".join(LINES[:20])))
    append(tmp_path / "points.jsonl.1", LINES[20:30])
    path.write_bytes(b"".join(LINES[30:40]))
    catch_up(settings)
    assert len(stored.points()) == 30
    assert any("points.jsonl.2.gz was compressed" in notice for notice in stored.notices())


def test_a_position_of_the_first_release_is_read_on_from(tmp_path):
    path, read = tmp_path / "points.jsonl", b"".join(LINES[:3])
    append(path, LINES[:5])
    with closing(file.FileSource(str(path), build_codec())) as source:
        source.start(0, {"offset": len(read), "line": 3, "mark": zlib.crc32(read)}, ())
        assert sum(len(one.batch) for _ in range(3) for one in source.poll(0)) == 2


def row(minute, flow=b"1.5"):
    return b"2024-05-01 10:%02d:00,%b,20\n" % (minute, flow)


@pytest.mark.parametrize("good_before", [0, 1, 5])
@pytest.mark.parametrize(
    "bad",
    [row(9).strip() + row(9), row(9).strip() * 4 + b"\n", row(9, b'"1.5'), bytes(99) + row(9)],
    ids=["glued", "glued often", "open quote", "power cut"],
)
def test_a_damaged_line_at_a_csv_s_start_costs_only_itself(stored, tmp_path, bad, good_before):
    path = tmp_path / "logger.csv"
    settings = settings_for(stored.url, {"kind": "file", "path": str(path)})
    append(path, [b"time,flow,heat\n", *map(row, range(good_before)), bad])
    catch_up(settings)
    assert len(stored.notices()) == (not good_before)
    append(path, [row(10)])
    catch_up(settings)
    assert [name for name, *_ in stored.points()] == sorted(["flow", "heat"] * (good_before + 1))
    assert [row["place"] for row in stored.rejected()] == [f"logger.csv line {good_before + 2}"]


@pytest.mark.parametrize("cell", [b"", b"ERR", b"OVERLOAD"])
def test_a_column_with_no_number_in_the_only_row_is_watched(stored, tmp_path, cell):
    path = tmp_path / "logger.csv"
    append(path, [b"time,flow,heat\n", row(0, cell)])
    with running(settings_for(stored.url, {"kind": "file", "path": str(path)})) as service:
        service.until(lambda: stored.points() or stored.notices(), "the first row")
        append(path, [row(1)])
        service.until(lambda: ("flow", 1.5) in [row[::2] for row in stored.points()], "the column")


def test_junk_takes_bounded_steps_and_few_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "_MOST_LINES", 1000)
    path, decoder = tmp_path / "logger.csv", CsvLines("logger.csv", Fields())
    append(path, [b"time,flow,heat\n", *[row(0), b"rebooted\n", b'7,"\n'] * 1000])
    reads = mock.patch.object(decoder, "_read", wraps=decoder._read)
    with closing(file.FileSource(str(path), decoder)) as source, reads as read:
        source.start(0, None, ())
        steps = [one for _ in range(6) for one in source.poll(0)]
    assert max(len(one.batch) + len(one.rejections) for one in steps) == 1000
    assert sum(len(one.batch) for one in steps) == 1000
    assert sum(len(one.rejections) for one in steps) == 2000
    assert read.call_count <= 8


@pytest.mark.parametrize(
    ("header", "line", "fields"),
    [
        (b"", row(0), {}),
        (b"Title, plant\ntime,1,2\n", row(0), {}),
        (b"time,pump\n", b"d01m05y2024,ON\n", {"time_format": "d%dm%my%Y"}),
    ],
    ids=["no header", "numbers as names", "no cell like a number"],
)
def test_other_starts_are_learnt_past_a_damaged_line(header, line, fields):
    decoder, damaged = CsvLines("logger.csv", Fields(**fields)), line.strip() + b',7,"'
    assert decoder.learn(header + line * 3 + damaged + b"\n" + line)
    decoded = decoder.decode([line.strip(), damaged, line.strip()])
    assert (decoded.messages.tolist(), len(decoded.batch)) == ([0, 2], 2)
