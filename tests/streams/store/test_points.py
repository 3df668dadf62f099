"""Points, rollups and retention."""

import time

import numpy as np
import pytest

from tests.streams.running import (
    MINUTE,
    ORIGIN,
    readings,
    run_through,
    running,
    settings_for,
    unbroken,
)
from tsmon.alerts.alert import nanoseconds
from tsmon_streams.history import loading
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import compaction, open_store, points
from tsmon_streams.store.points import read_points
from tsmon_streams.store.retention import EVIDENCE_MARGIN, expire

BATCH = readings(series=5, points=3000, faults=0.0005)


@pytest.fixture
def filled(either, monkeypatch):
    """Most of its points are compacted, and the latest are not."""
    monkeypatch.setattr(compaction, "FRESH_POINTS", 4000)
    monkeypatch.setattr(compaction, "FRESH_BLOCKS", 4)
    with loading(either.url, settings_for(either.url).monitors[0]) as processor:
        for at in range(0, len(BATCH), 700):
            processor.process(BATCH.take(slice(at, at + 700)))
            processor.commit(checkpoint=False)
    return either


def test_points_read_back_whole_or_with_their_peaks(filled, monkeypatch):
    assert filled.results() == unbroken(settings_for(filled.url), BATCH)
    own = BATCH.take(BATCH.codes == 2)
    with open_store(filled.url) as store:
        part = read_points(store, "plant", "sensor-2", own.times[100], own.times[2900]).batch
        np.testing.assert_array_equal(part.values, own.values[100:2901])
        assert not len(read_points(store, "plant", "unknown").batch)
        for limit in (points.RAW_LIMIT, 100):  # from the points themselves, then from rollups
            monkeypatch.setattr(points, "RAW_LIMIT", limit)
            chart = read_points(store, "plant", "sensor-2", max_points=50).batch
            assert 25 < len(chart) <= 50
            assert (chart.values.min(), chart.values.max()) == (own.values.min(), own.values.max())


def test_retention_leaves_alerts_their_evidence_and_charts_their_rollups(filled):
    before, alerts = filled.points(), filled.alerts()
    with open_store(filled.url) as store:
        list(expire(store, ORIGIN + 10_000 * MINUTE, None))
        chart = read_points(store, "plant", "sensor-0", max_points=2000).batch
    evidence = [
        point
        for point in before
        if any(
            alert.series == point[0]
            and nanoseconds(alert.start) - EVIDENCE_MARGIN <= point[1]
            and (alert.end is None or point[1] <= nanoseconds(alert.end) + EVIDENCE_MARGIN)
            for alert in alerts
        )
    ]
    assert 0 < len(evidence) < len(before)
    assert (filled.points(), len(filled.alerts())) == (evidence, len(alerts))
    assert np.diff(chart.times[chart.times < ORIGIN + 2400 * MINUTE]).max() <= 128 * MINUTE
    assert len(np.unique(chart.times)) == len(chart)


def test_retention_reaches_into_the_one_block_of_a_slow_sensor(either):
    batch = readings(1, 30 * 24, step=60 * MINUTE, faults=0)
    run_through(settings_for(either.url, detectors=[], stuck=False), batch)
    before = int(batch.times[-7 * 24])
    with open_store(either.url) as store:
        list(expire(store, before, None, slack=1440 * MINUTE))
        assert [point[1] for point in either.points()] == batch.times[-7 * 24 :].tolist()
        chart = read_points(store, "plant", "sensor-0", max_points=2000).batch
        assert (chart.values.min(), chart.values.max()) == (batch.values.min(), batch.values.max())
        list(expire(store, before, before))
        assert read_points(store, "plant", "sensor-0", max_points=2000).batch.times[0] == before


def test_the_service_applies_a_retention_only_once_it_is_set(stored):
    for batch, service in ((readings(faults=0), {}), (None, {"retention": "1d"})):
        source = MemorySource()
        source.put(batch or readings(1, 1, start=time.time_ns()))
        with running(settings_for(stored.url, service=service, silent=False), source) as live:
            live.until(lambda: len(stored.points()) == (len(batch) if batch else 1), "the points")  # noqa: B023
