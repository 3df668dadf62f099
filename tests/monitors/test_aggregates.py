from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.monitors.playing import ORIGIN, Played, assert_cuts_change_nothing, monitor, seconds
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Fate, Outage
from tsmon.errors import InputError
from tsmon.monitors.aggregates import processor as aggregates

MINUTE = 60 * SECOND


def settings(rule=(), **table):
    return {"name": "orders", "aggregate": {"every": "1m"} | table, **dict(rule)}


def orders(minutes=100, rate=30, seed=0):
    random, count = np.random.default_rng(seed), minutes * rate
    times = ORIGIN + np.sort(np.append(0, random.integers(minutes * MINUTE, size=count - 1)))
    shops = random.choice(3, count, p=[0.6, 0.38, 0.02])
    tags = {"country": random.choice(np.array(["fr", "de", None]), count)}
    return Batch(list("abc"), shops, times, random.uniform(1, 9, (count, 1)), tags=tags)


def at(*moments):
    times = ORIGIN + np.array(moments) * SECOND
    return Batch(["a"], np.zeros_like(times), times, np.ones((len(times), 1)))


@pytest.mark.parametrize("cells", [7, 1 << 20])
def test_closed_intervals_agree_with_pandas(monkeypatch, cells):
    monkeypatch.setattr(aggregates, "_CELLS", cells)
    batch = orders()
    played = Played(settings(statistics=["count", "sum", "mean"]), batch)
    for code, shop in enumerate(batch.names):
        own = batch.take(batch.codes == code)
        groups = pd.Series(own.values[:, 0]).groupby((own.times - ORIGIN) // MINUTE)
        table = groups.agg(["count", "sum", "mean"])
        table = table.reindex(range(table.index[0], 99)).fillna({"count": 0, "sum": 0})
        for statistic, column in table.items():
            times, values, _ = played.of(f"{shop}/{statistic}")
            assert ((times - ORIGIN) // MINUTE).tolist() == column.dropna().index.tolist()
            np.testing.assert_allclose(values, column.dropna())


def test_totals_by_a_field_or_by_nothing():
    batch = orders()
    by_country, in_all = Played(settings(by="country"), batch), Played(settings(by=""), batch)
    assert set(by_country.processor.status().names) == {"fr/count", "de/count", "none/count"}
    assert in_all.of("orders/count")[1].sum() == (batch.times < ORIGIN + 99 * MINUTE).sum()


def test_an_outage_is_a_drop_that_is_dated_when_its_interval_closed():
    batch = orders(600, 300)
    minutes = (batch.times - ORIGIN) // MINUTE
    batch = batch.take((batch.codes == 1) | ((batch.codes == 0) & (minutes // 5 != 100)))
    (alert,) = assert_cuts_change_nothing(settings(), batch).alerts
    assert (alert.series, alert.kind, alert.observed) == ("a/count", "drop", 0)
    assert seconds(alert.start) <= 500 * 60 and 501 * 60 <= seconds(alert.raised) < 501 * 60 + 5
    until_raised = batch.take(batch.times <= alert.raised.astype(int))
    assert [each.id for each in Played(settings(), until_raised).alerts] == [alert.id]


def test_partial_intervals_at_either_end_are_not_judged():
    played = Played(settings({"low": 50}), at(*range(45, 200)))
    assert played.of("a/count")[1].tolist() == [60, 60] and not played.alerts


def test_a_tick_closes_intervals_when_all_events_have_stopped():
    processor = monitor(settings({"low": 1}))
    processor.process(at(0, 30))
    assert not processor.tick(ORIGIN + 119 * SECOND).alerts
    (alert,) = processor.tick(ORIGIN + 125 * SECOND).alerts
    assert (seconds(alert.start), seconds(alert.raised)) == (60, 125)


def test_time_that_nobody_listened_is_no_drop():
    processor = monitor(settings({"low": 50}))
    processor.process(at(*range(90)))
    processor.tell(Outage(ORIGIN + 330 * SECOND))
    outcome = processor.process(at(*range(330, 421)))
    assert outcome.points.batch.values.ravel().tolist() == [60] and not outcome.alerts


def test_an_event_of_a_closed_interval_is_late_unless_lateness_is_allowed():
    batch = at(0, 61, 62, 59, 130)
    strict, patient = (Played(settings({"allowed_lateness": wait}), batch) for wait in (0, 5))
    assert (strict.points.fates == Fate.LATE).sum() == 1
    assert strict.of("a/count")[1].tolist() == [1, 2]
    assert patient.of("a/count")[1].tolist() == [2, 2]


def test_shuffled_and_redelivered_events_give_the_same_series():
    rule = {"allowed_lateness": "20s", "fields": {"event_id": "id"}, "high": 25}
    batch = replace(orders(), event_ids=np.arange(3000))
    delays = np.random.default_rng(0).integers(20 * SECOND, size=3000)
    order = np.argsort(batch.times + delays)
    again = batch.take(np.r_[order[:2000], order[1500:]])
    played, wanted = (
        assert_cuts_change_nothing(settings(rule), again),
        Played(settings(rule), batch),
    )
    assert played.alerts == wanted.alerts
    np.testing.assert_equal(played.of("a/count"), wanted.of("a/count"))


def test_a_stray_old_event_costs_a_bounded_number_of_zeros():
    played = Played(settings(every="1s"), at(-1_700_000_000, 0, 1))
    assert len(played.points.batch) == 1 + 10_080 + 1


def test_history_is_not_counted_twice():
    processor = monitor(settings())
    processor.process(at(*range(90)))
    processor.seal()
    points = processor.process(at(*range(30, 131))).points
    assert points.batch.values[points.fates == Fate.ACCEPTED].tolist() == [[60]]


def test_rows_with_no_times_are_refused():
    with pytest.raises(InputError, match="need times"):
        Played(settings(), replace(at(0), timed=False))
