"""Jobs in Python."""

import numpy as np

import tsmon
from benchmarks.bench_interfaces.inputs import batch_of, frame_of, host_names, noise, pieces, storm
from tsmon.batch import MINUTE


def feed(monitor, batch):
    names = np.array(batch.names, object)[batch.codes]
    return monitor.process(names, batch.times.view("datetime64[ns]"), batch.values[:, 0])


def replay_storm(series, _):
    table = frame_of(batch_of(storm(400, series), host_names(series)))

    def work():
        assert max(one.alerts for one in tsmon.replay(table, n_jobs=1).incidents) > series / 2

    yield work


def wide_entity(series, _):
    """Its series fail one after another, over 100 readings."""
    values = noise(450, series)
    for column in range(series):
        values[300 + column % 100 :][:20, column] += 100
    learnt, scrapes = pieces(batch_of(values, host_names(series, series)), 300 * series)
    feed(monitor := tsmon.Monitor(), learnt)

    def work():
        assert sum(len(feed(monitor, one)) for one in pieces(scrapes, series)) > series / 2

    yield work


def verdicts_on_a_storm(series, _):
    """Every alert of a storm is marked false, and the storm comes again."""
    values = storm(800, series)
    values[360:370] += 100
    first, second = pieces(batch_of(values, host_names(series)), 400 * series)
    alerts = feed(monitor := tsmon.Monitor(), first)

    def work():
        for alert in alerts:
            monitor.give_verdict(alert, False)
        assert any(alert.muted for alert in feed(monitor, second))

    yield work


def verdicts_on_one_series(verdicts, _):
    """Bumps are marked false and dips real. Then come 20 more."""
    values = noise(700 * (verdicts + 21), 1)
    for number in range(1, verdicts + 21):
        values[700 * number :][:30, 0] += (-1) ** number * 30 * np.sin(np.linspace(0, np.pi, 30))
    batch, cut = batch_of(values, ["pump"]), 700 * verdicts + 350
    monitor = tsmon.Monitor()
    for alert in feed(monitor, batch.take(slice(cut))):
        monitor.give_verdict(alert, alert.observed < 50)

    def work():
        assert any(alert.muted for alert in feed(monitor, batch.take(slice(cut, None))))

    yield work


def slow_failures(kind, config):
    def job(series, _):
        """Level for two weeks, and then rising for one."""
        values = noise(21 * 96, series) + np.maximum(np.arange(-14 * 96, 7 * 96), 0)[:, None] / 16
        table = frame_of(batch_of(values, host_names(series), 15 * MINUTE))

        def work():
            assert (tsmon.replay(table, config, n_jobs=1).alerts["kind"] == kind).sum() > series / 2

        yield work

    return job


JOBS = [
    ("Python: replay of a storm on {} series", replay_storm, 100),
    ("Python: faults across one entity of {} series, a scrape a call", wide_entity, 100),
    ("Python: false verdicts on {} series, whose faults then return", verdicts_on_a_storm, 50),
    ("Python: 20 faults of a series that has {} verdicts", verdicts_on_one_series, 20),
    (
        "Python: `warn_ahead` on {} disks that fill",
        slow_failures("forecast", {"high": 95, "warn_ahead": "2d"}),
        10,
    ),
    ("Python: drift on {} series", slow_failures("drift", None), 20),
]
