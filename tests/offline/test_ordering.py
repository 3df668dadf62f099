"""Any rows, cut into any files and chunks, come out as one stable sort would give them."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsmon.batch import Batch, concatenate
from tsmon.errors import InputError, ServiceError
from tsmon.offline.execution import merging
from tsmon.offline.execution.groups import form_groups
from tsmon.offline.inputs import recording, spool
from tsmon.offline.inputs.recording import record
from tsmon.offline.inputs.spool import Spool

ROWS = st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 12)), max_size=12)


def batch(rows, first_id=0, **options):
    names = sorted({name for name, _ in rows})
    codes = np.array([names.index(name) for name, _ in rows], np.int64)
    times = np.array([time for _, time in rows], np.int64)
    ids = np.arange(first_id, first_id + len(rows))
    tags = {"shop": np.array([f"shop {id}" for id in ids], object)}
    return Batch(names, codes, times, ids[:, None] * 1.0, event_ids=ids, tags=tags, **options)


def recorded(name, *batches):
    return record(name, batches, Spool())


def merged_rows(group):
    whole = concatenate(list(group.batches())).by_column()
    cells = zip(whole.codes, whole.times.tolist(), whole.values[:, 0].tolist(), strict=True)
    return [(whole.names[code], time, value) for code, time, value in cells]


@settings(max_examples=150)
@given(st.lists(st.lists(ROWS, max_size=4), max_size=3), *[st.integers(1, 9)] * 3)
def test_the_merge_is_a_stable_sort(files, run, block, size):
    everything, recordings = [], []
    with (
        patch.multiple(recording, RUN_READINGS=run, BLOCK_READINGS=block),
        patch.object(merging, "BATCH_READINGS", size),
    ):
        for number, chunks in enumerate(files):
            batches, latest, reordered = [], {}, 0
            for rows in chunks:
                batches.append(batch(rows, len(everything)))
                for name, time in rows:
                    everything.append((name, time, len(everything)))
                    reordered += time < latest.setdefault(name, time)
                    latest[name] = max(latest[name], time)
            recordings.append(recorded(f"file{number}", *batches))
            assert recordings[-1].reordered == reordered
        together = form_groups(recordings[::-1], together=True)
        found = [row for group in together for row in merged_rows(group)]
        assert found == sorted(everything, key=lambda row: row[1])
        for part in (part for group in together for part in group.batches()):
            assert part.ordered
            assert part.event_ids.tolist() == part.values[:, 0].tolist()
            assert part.tags["shop"].tolist() == [f"shop {id}" for id in part.event_ids]


def test_files_that_share_a_series_through_others_are_one_group():
    holdings = {"1": "a", "2": "b", "3": "z", "4": "bc", "5": "ca"}
    recordings = [
        recorded(file, batch([(n, 0) for n in names])) for file, names in holdings.items()
    ]
    found = form_groups(recordings, together=False)
    assert [[r.name for r in group.recordings] for group in found] == [["1", "2", "4", "5"], ["3"]]


def wide(name, time, **columns):
    values = np.array([list(columns.values())], float)
    rows = Batch(
        [name], np.zeros(1, np.int64), np.array([time]), values, tuple(columns), keyed=False
    )
    return recorded(name, rows)


@pytest.mark.parametrize("later", [{"b": 4, "a": 3}, {"a": 3, "b": 4, "c": 5}])
def test_columns_are_matched_by_name(later):
    (group,) = form_groups([wide("may", 2, **later), wide("april", 1, a=1, b=2)], together=False)
    expected = [("a", 1, 1), ("b", 1, 2), *((name, 2, value) for name, value in later.items())]
    assert sorted(merged_rows(group)) == sorted(expected)


def test_untimed_files_follow_each_other_in_natural_order():
    parts = [
        recorded(name, batch([("a", 0), ("a", 1)], first, timed=False))
        for name, first in (("part10", 2), ("part2", 0))
    ]
    (group,) = form_groups(parts, together=False)
    assert merged_rows(group) == [("a", row, row) for row in range(4)]
    assert group.span == (0, 3)


def test_a_series_cannot_have_both_times_and_row_numbers():
    parts = [recorded(f"{timed}.csv", batch([("a", 0)], timed=timed)) for timed in (True, False)]
    with pytest.raises(InputError, match=r"True\.csv has times and False\.csv has none"):
        form_groups(parts, together=False)


def test_rows_past_the_memory_limit_come_back_from_disk(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    rows = [("a", time) for time in range(500, 0, -1)]
    (group,) = form_groups([recorded("file", batch(rows))], together=False)
    assert [time for _, time, _ in merged_rows(group)] == list(range(1, 501))


def test_a_temporary_folder_that_cannot_be_used_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "IN_MEMORY", 10)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(ServiceError, match=r"gone.*TMPDIR"):
        recorded("file", batch([("a", 1)]))
