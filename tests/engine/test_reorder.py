import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tsmon.batch import Batch
from tsmon.engine import reorder
from tsmon.engine.reorder import Reorder

LATENESS = 5


def batch_of(codes, times, first=0):
    ids = first + np.arange(len(times))
    return Batch(list("abc"), np.array(codes), np.array(times), ids[:, None] * 1.0, event_ids=ids)


def slowly(rows):
    """The numbers of the rows that each series lets out, in order, and of the late ones."""
    newest, kept, late = {}, [], []
    for number, (code, time) in enumerate(rows):
        newest[code] = max(newest.get(code, time), time)
        (late if time + LATENESS < newest[code] else kept).append(number)
    return sorted(kept, key=rows.__getitem__), late


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 40))
def test_it_agrees_with_a_slow_sort_across_cuts_and_restarts(seed, size):
    random = np.random.default_rng(seed)
    codes, times = random.integers(3, size=200), np.arange(200) // 4 + random.integers(9, size=200)
    buffer, out, late = Reorder(LATENESS), [], []
    for start in range(0, 200, size):
        rows = slice(start, start + size)
        due, refused = buffer.push(batch_of(codes[rows], times[rows], start))
        assert not len(due) or due.event_ids.tolist() == due.values[:, 0].tolist()
        out, late = out + due.values[:, 0].astype(int).tolist(), late + refused.event_ids.tolist()
        if random.random() < 0.2:
            saved, buffer = list(buffer.dump()), Reorder(LATENESS)
            for name, data in saved:
                buffer.load(name, data)
    out += buffer.advance(None).event_ids.tolist()
    assert (sorted(out, key=codes.__getitem__), late) == slowly([*zip(codes, times, strict=True)])


def test_readings_of_one_time_are_not_gone_through_again_for_each_batch(monkeypatch):
    sizes, insert = [], reorder._insert
    monkeypatch.setattr(reorder, "_insert", lambda *all: sizes.append(len(all[-1])) or insert(*all))
    buffer = Reorder(LATENESS)
    for step in range(1000):  # one sender's clock has stopped
        due, _ = buffer.push(batch_of([0] * 9 + [1], [0] * 9 + [step]))
        assert len(due) == (step >= LATENESS)
    assert len(buffer.advance(None)) == 9000 + LATENESS and sum(sizes) < 3 * 10_000
