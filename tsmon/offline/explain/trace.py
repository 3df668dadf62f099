"""One series through the engine again, to see what it made of one reading."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsmon.alerts.alert import finite
from tsmon.batch import Batch
from tsmon.detect.ensemble import Ensemble, Opinion, numbered
from tsmon.engine.processor import Snapshot
from tsmon.engine.rules import Resolved
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings
from tsmon.state import Runs


class Trace(NamedTuple):
    rules: Resolved
    score: float
    parts: dict[str, float | None]  # the largest first
    held_back: int  # as `alerts.states` names the causes
    learning: bool
    readings: int  # that the series had learnt, this one included


def trace(settings: SeriesSettings, readings: Batch, shared: Snapshot) -> Trace:
    """Of the last reading. `shared` is what the monitor knows beside its series' own state."""
    opinions: list[Opinion] = []

    class Watched(Ensemble):
        def update(self, runs: Runs) -> Opinion:
            opinions[:] = [super().update(runs)]
            return opinions[0]

    processor = SeriesProcessor(settings, Watched, defers=False)
    readings = replace(readings, ordered=False)
    processor.restore(shared)
    processor.process(readings.take(slice(-1)))
    opinions.clear()
    last = [processor.process(readings.take(slice(-1, None))), processor.flush()]
    scores = np.concatenate([outcome.points.scores for outcome in last])
    rules, state = processor.inspect(readings.names[0])
    parts: dict[str, float | None] = {}
    if judged := bool(opinions and len(opinions[0].score)):
        names = numbered([detector.name for detector in rules.ensemble.detectors])
        found = zip(names, map(finite, opinions[0].parts[:, -1]), strict=True)
        parts = dict(sorted(found, key=lambda part: 1 if part[1] is None else -part[1]))
    status = processor.status()
    held_back = int(state["held_back"]) if judged else 0
    return Trace(
        rules, float(scores[-1]), parts, held_back, bool(status.learning[0]), int(status.points[0])
    )
