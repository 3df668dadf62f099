"""A growing file."""

from tests.streams.running import (
    catch_up,
    messages,
    readings,
    running,
    settings_for,
    unbroken,
)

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
