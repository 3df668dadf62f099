"""Runs batches through a monitor, whole or with cuts and restarts."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import join
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings

ORIGIN = 1_767_225_600 * SECOND  # the start of 2026


def monitor(settings):
    return build_processor(load_settings(settings).monitors[0])


def wide(columns, step=SECOND, name="rig"):
    values = np.column_stack(list(columns.values())).astype(float)
    rows = np.arange(len(values))
    return Batch([name], rows * 0, ORIGIN + rows * step, values, tuple(columns), keyed=False)


def seconds(time):
    return (nanoseconds(time) - ORIGIN) // SECOND


class Played:
    """With `cuts`, the batch comes in pieces, and a new processor takes over after every third."""

    def __init__(self, settings, batch, feedback=(), cuts=0, seed=0):
        self.processor, saved, outcomes = monitor(settings), {}, []
        for each in feedback:
            self.processor.tell(each)
        random = np.random.default_rng(seed)
        edges = np.sort([0, len(batch), *random.integers(len(batch), size=cuts)])
        for number, (start, stop) in enumerate(pairwise(edges)):
            outcomes.append(self.processor.process(batch.take(slice(start, stop))))
            if cuts:
                saved |= self.processor.snapshot(changed_only=True)
            if number % 3 == 1:
                self.processor = monitor(settings)
                self.processor.restore(saved)
        outcome = join([*outcomes, self.processor.flush()])
        self.points, self.listings = outcome.points, outcome.alerts
        latest = {alert.id: alert for alert in outcome.alerts}.values()
        self.alerts = sorted(latest, key=lambda alert: (alert.raised, alert.series, alert.id))

    def of(self, series):
        """One series' times, values and scores."""
        batch = self.points.batch
        rows = np.array(batch.names)[batch.codes] == series
        return batch.times[rows], batch.values[rows, 0], self.points.scores[rows]

    def table(self):
        batch = self.points.batch
        names = np.array(batch.names)[batch.codes]
        order = np.lexsort((batch.values[:, 0], batch.times, names))
        columns = (names, batch.times, batch.values, self.points.scores, self.points.fates)
        return [column[order] for column in columns]


def assert_cuts_change_nothing(settings, batch, feedback=(), cuts=14):
    batch = replace(batch, ordered=False)
    whole, pieces = Played(settings, batch, feedback), Played(settings, batch, feedback, cuts)
    assert whole.alerts and pieces.alerts == whole.alerts
    np.testing.assert_equal(pieces.table(), whole.table())
    return whole
