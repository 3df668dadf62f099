import numpy as np

import tsmon
from tests.engine.playing import DAY, HOUR, MONDAY, clock, noise
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Outage
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings


def fates(monitor):
    return [Fate(fate) for fate in monitor.latest.points.fates]


def test_lateness_is_judged_against_the_series_own_last_point():
    monitor = tsmon.Monitor()
    monitor.process(["a", "b", "a"], MONDAY + np.array([DAY, 0, HOUR]), [1, 2, 3])
    assert fates(monitor) == [Fate.ACCEPTED, Fate.ACCEPTED, Fate.LATE]


def test_readings_with_one_timestamp_are_separate_readings():
    monitor = tsmon.Monitor()
    monitor.process("a", clock(1).repeat(12), noise(12))
    assert monitor.status().points.tolist() == [12]


def test_allowed_lateness_puts_readings_in_order_and_counts_those_past_it():
    times, values = clock(600), noise(600)
    order = np.arange(600).reshape(-1, 3)[:, ::-1].ravel()
    tidy, patient = tsmon.Monitor(), tsmon.Monitor({"allowed_lateness": "2m"})
    tidy.process("s", times, values)
    patient.process("s", times[order], values[order])
    scores = patient.latest.points.scores
    patient.process("s", times[:1], values[:1])
    assert fates(patient) == [Fate.LATE]
    patient.flush()
    np.testing.assert_array_equal(
        np.r_[scores, patient.latest.points.scores], tidy.latest.points.scores
    )


def steady_processor(**settings):
    processor = SeriesProcessor(SeriesSettings(**settings))
    processor.process(batch_at(np.arange(100) * 60))
    return processor


def batch_at(seconds):
    times = np.asarray(seconds) * 10**9
    return Batch(["s"], np.zeros_like(times), times, noise(len(times))[:, None])


def test_an_outage_of_the_listener_is_not_a_sensors_silence():
    processor = steady_processor()
    processor.tell(Outage(DAY * 10**9))
    assert not processor.tick((DAY + 120) * 10**9).alerts
    assert [alert.kind for alert in processor.tick((DAY + HOUR) * 10**9).alerts] == ["silent"]


def test_sealed_history_is_not_learnt_twice():
    processor = steady_processor()
    processor.seal()
    outcome = processor.process(batch_at([98 * 60, 99 * 60, 100 * 60]))
    assert outcome.points.fates.tolist() == [Fate.OVERLAP, Fate.OVERLAP, Fate.ACCEPTED]


def test_an_idle_series_is_forgotten_when_the_settings_say_so():
    processor = steady_processor(forget_after=DAY * 10**9)
    (silent,) = processor.tick(DAY // 2 * 10**9).alerts
    (ended,) = processor.tick(2 * DAY * 10**9).alerts
    assert ended.id == silent.id and ended.end is not None
    assert dict(processor.snapshot(changed_only=True)) == {"series/s": None}
    assert not processor.status().names
