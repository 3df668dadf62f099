"""What rounding may change, and that packing changes nothing."""

from itertools import pairwise

import numpy as np
import pytest
import sqlalchemy as sa

from tsmon.batch import SECOND, STALE, Batch
from tsmon.engine import rule_group
from tsmon.engine.processor import Points
from tsmon.engine.relearning import Wanted
from tsmon.engine.rules import threshold
from tsmon_streams.store import compaction, open_store, points, schema
from tsmon_streams.store.blocks import FRESH, ROW, PointBlock, merge
from tsmon_streams.store.rounding import EXACT_FROM, PRECISION

ODD = [np.nan, STALE, np.inf, -np.inf, 0.0, -0.0, 5e-324, 1e-300, 1.7e308, -1.7e308, 2.0**62]


def odd_numbers(random, count):
    """A column of one of the kinds that metrics have, or of any bits; with odd ones among them."""
    noise = random.normal(size=count)
    kinds = [
        (50 + noise).round(random.integers(0, 9)),
        noise * 10.0 ** random.integers(-30, 30),
        noise.astype(np.float32).astype(float),
        noise.round(1) + 0.2,
        (1e15 + abs(noise * 1e6).round().cumsum()),
        random.integers(-(2**63), 2**63, count).view(float),
    ]
    numbers = kinds[random.integers(len(kinds))]
    return np.where(random.random(count) < 0.02, random.choice(ODD, count), numbers)


def of_series(block, name):
    own = block.take(np.array(block.names)[block.rows["code"]] == name)
    numbers = (own.rows[field] for field in ("score", "low", "high"))
    return (
        [own.rows[field].tobytes() for field in ("time", "value", "fate")],
        [np.where(np.isnan(column), np.nan, column).tobytes() for column in numbers],
        [] if own.event_ids is None else own.event_ids.tolist(),
    )


@pytest.mark.parametrize("seed", range(40))
def test_packed_points_come_back_exactly(seed):
    random = np.random.default_rng(seed)
    count, series = random.choice([1, 999, 1000, 3000]), random.choice([1, 3, 300])
    rows = np.zeros(count, ROW)
    rows["code"], rows["fate"] = random.integers(series, size=count), random.integers(3, size=count)
    rows["time"] = [
        np.arange(count) * SECOND + (np.arange(count) == 77),
        random.integers(-(2**63), 2**63, count),
        np.full(count, 5),
    ][seed % 3]
    for field in ("value", "score", "low", "high"):
        rows[field] = odd_numbers(random, count)
    ids = np.array([n if n % 2 else f"e{n}" for n in range(count)], object) if seed % 4 else None
    block = PointBlock([f"s{n}" for n in range(series)], rows, ids, timed=bool(seed % 5))
    if seed % 2:
        block = PointBlock.of(block.to_points())
    data = block.to_packed_row()["data"]
    whole = PointBlock.unpack(data)
    assert (len(whole.rows), whole.timed) == (count, block.timed)
    for name in [*block.names[:5], *block.names[-5:], "unknown"]:
        alone = PointBlock.unpack(data, name)
        assert of_series(whole, name) == of_series(alone, name) == of_series(block, name)


def scored(random, count, series=1):
    centre, reach = 50 + random.normal(size=count), 4 + random.random(count)
    values = (centre + random.normal(size=count)).round(2)
    rows = np.arange(count)
    names = [f"s{n}" for n in range(series)]
    batch = Batch(names, rows % series, rows // (3 * series) * SECOND, values[:, None])
    scores = abs(values - centre) / reach / 2
    return Points(batch, scores, centre - reach, centre + reach, np.zeros(count, np.uint8))


def test_an_ordinary_point_takes_a_few_bytes():
    block = PointBlock.of(scored(np.random.default_rng(0), 8000, 10))
    assert len(block.to_packed_row()["data"]) < 7 * 8000


@pytest.mark.parametrize("seed", range(20))
def test_rounding_moves_no_reading_across_a_bound(seed):
    random = np.random.default_rng(seed)
    low, high = np.sort([odd_numbers(random, 2000), odd_numbers(random, 2000)], axis=0)
    with np.errstate(all="ignore"):
        near = [np.nextafter(bound, way) for bound in (low, high) for way in (-np.inf, np.inf)]
        values = np.choose(random.integers(7, size=2000), [low, high, low / 2 + high / 2, *near])
        batch = Batch(["a"], np.zeros(2000, int), np.arange(2000), values[:, None])
        kept = PointBlock.of(Points(batch, low, low, high, np.zeros(2000, np.uint8))).to_points()
        np.testing.assert_array_equal(values < kept.low, values < low)
        np.testing.assert_array_equal(values > kept.high, values > high)
        for rounded, exact in ((kept.low, low), (kept.high, high)):
            np.testing.assert_array_equal(np.isnan(rounded), np.isnan(exact))
            assert not (abs(rounded - exact) > PRECISION * (high - low)).any()


def test_rounding_moves_no_score_across_a_threshold():
    assert threshold(1) * rule_group._EARLY_SHARE >= EXACT_FROM
    given = scored(np.random.default_rng(0), 5000)
    given.low[:1000] = given.high[:1000] = np.nan  # as a payment's, whose threshold may be any
    kept = PointBlock.of(given).to_points().scores
    is_exact = (given.scores >= EXACT_FROM) | np.isnan(given.low)
    np.testing.assert_array_equal(kept == given.scores, is_exact)
    assert ((given.scores * (1 - PRECISION) <= kept) & (kept <= given.scores)).all()


def test_points_keep_their_order_through_shelves_and_buckets(either, monkeypatch):
    for name, limit in {"FRESH": 3000, "SHELF": 400, "BLOCK": 150}.items():
        monkeypatch.setattr(compaction, f"{name}_POINTS", limit)
    monkeypatch.setattr(compaction, "_LARGEST_BLOCK", 200)
    monkeypatch.setattr(points, "_SLICE_POINTS", 4000)
    monkeypatch.setattr(points, "_PAGE_BLOCKS", 1)
    random = np.random.default_rng(0)
    block = PointBlock.of(scored(random, 15_000, 40))  # three points of a series share each time
    cuts = [0, *np.sort(random.integers(15_000, size=30)).tolist(), 15_000]
    with open_store(either.url) as store:
        with store.write() as connection:
            appender = compaction.Appender(connection, "plant", 0)
            for step, (start, stop) in enumerate(pairwise(cuts)):
                appender.append(connection, block.take(slice(start, stop)))
                if step % 7 in (4, 5):
                    appender.compact(connection)
        buckets = store.column(sa.select(schema.blocks.c.bucket))
        assert min(buckets) < FRESH < max(buckets) and FRESH in buckets

        slices = [PointBlock.of(some) for some in points.read_all_points(store, "plant")]
        assert len(slices) == 4 and max(len(some.rows) for some in slices) < 5000
        end = int(block.rows["time"][-1])
        pasts = points.read_pasts(
            store, "plant", 0, dict.fromkeys(block.names, Wanted(end, 100, 0))
        )
        for name in block.names:
            read = points.read_points(store, "plant", name).batch
            values = block.rows["value"][block.rows["code"] == block.names.index(name)]
            assert read.values[:, 0].tolist() == values.tolist()
            assert of_series(merge(slices), name)[0] == of_series(block, name)[0]
            assert len(pasts[name].values) >= 100
            assert pasts[name].values.tolist() == values[-len(pasts[name].values) :].tolist()
