"""Alerts from the whole engine under a given model, held against the labels."""

from functools import partial

import numpy as np

from tsmon.batch import Batch
from tsmon.detect.ensemble import Ensemble
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings
from tsmon.evaluate import Timeline


def alerts_of(example, model, **settings):
    """Each alert as it last stood. No label marks a gap, so silence is not watched."""
    engine = SeriesProcessor(
        SeriesSettings(silent=False, **settings), partial(Ensemble, model=model)
    )
    codes = np.zeros(len(example.times), np.int64)
    batch = Batch(
        [example.name], codes, example.times, example.values[:, None], timed=example.timed
    )
    return list({alert.id: alert for alert in engine.process(batch).alerts}.values())


def timeline(example, alerts):
    """Without the alerts that are neither asked for nor wrong."""
    raised = np.array([alert.raised.astype(np.int64) for alert in alerts], np.int64)
    line = Timeline.place(example.times, example.times[example.windows], raised)
    counted = example.judged() | line.labelled_rows()
    return Timeline(line.times, line.starts, line.ends, line.raised[counted[line.raised]])
