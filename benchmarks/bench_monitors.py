"""Payments, machines, modes and named shapes: how right they are, and how fast."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import tsmon
from benchmarks.timing import Figure, best_time
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import ShapeName
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings
from tsmon.simulate.plant import ShapedFaults
from tsmon.simulate.shapes import SHAPES

CONFIG = Path(__file__).parent.parent / "config"


def processor_of(settings):
    return build_processor(load_settings(settings).monitors[0])


def skab_result(data):
    """Pooled F1 and the share of false alarms, over the rows after each run's first 400."""
    flags, truths = [], []
    for path in sorted((data / "skab").glob("[ov]*/*.csv")):
        run = pd.read_csv(path, sep=";", parse_dates=["datetime"]).iloc[400:]
        times, flagged = run["datetime"].dt.tz_localize("UTC"), np.zeros(len(run), bool)
        for alert in tsmon.replay(path, CONFIG / "machine.toml").alerts.itertuples():
            flagged |= (times >= alert.raised) & ~(times > alert.end)
        flags.append(flagged)
        truths.append(run["anomaly"] > 0)
    flagged, true = np.concatenate(flags), np.concatenate(truths)
    return 2 * (flagged & true).sum() / (flagged.sum() + true.sum()), flagged[~true].mean()


def ucr_split(data, name):
    """The training file, its series and classes, and the test series."""
    paths = [data / "ucr_classification" / name / f"{name}_{s}.tsv.gz" for s in ("TRAIN", "TEST")]
    train, test = map(np.loadtxt, paths)
    return paths[0], train[:, 1:], [f"{label:g}" for label in train[:, 0]], test[:, 1:]


def streamed_classes(examples, test, **table):
    """The modes of series that are laid end to end as one stream."""
    modes = {"examples": str(examples), "hop": test.shape[1], "unknown_beyond": np.inf} | table
    processor, steps, classes = processor_of({"modes": modes}), np.arange(test.size), []
    stream = Batch(["x"], steps * 0, steps * SECOND, test.reshape(-1, 1))
    for start in range(0, len(stream), 10_000):
        batch = processor.process(stream.take(slice(start, start + 10_000))).points.batch
        classes += [
            batch.names[code].removeprefix("x/mode=") for code in batch.codes[batch.codes > 0]
        ]
    return classes


def shaped_alerts(seed, episodes, names=()):
    """Each simulated fault, with the first alert that was raised during it, or None."""
    stream, end = ShapedFaults(0, seed), episodes * ShapedFaults.episode_steps * SECOND
    processor = processor_of(stream.settings)
    for name in names:
        processor.tell(name)
    alerts = {alert.id: alert for alert in processor.process(stream.batch(0, end)).alerts}

    def alert_of(fault):
        own = (alert for alert in alerts.values() if alert.series == fault.series)
        return next((a for a in own if fault.start <= nanoseconds(a.raised) <= fault.end), None)

    return [(fault, alert_of(fault)) for fault in stream.faults(0, end)]


def naming_result(seed, episodes, left_out=tuple(SHAPES)):
    """The shares of later faults that get the right name, and of a sixth shape that get none.

    The first alert of each shape is the one named. A fault with no alert counts as wrongly named.
    """
    examples = {}
    for fault, alert in shaped_alerts(seed, episodes):
        if alert:
            examples.setdefault(fault.kind, alert)
    now = max(nanoseconds(alert.end) for alert in examples.values())
    right, unnamed = [], []
    for sixth in left_out:
        names = [ShapeName(now, kind, alert) for kind, alert in examples.items() if kind != sixth]
        for fault, alert in shaped_alerts(seed, episodes, names):
            if fault.start > now and fault.kind != sixth:
                right.append(bool(alert) and alert.shape == fault.kind)
            elif fault.start > now and alert:
                unnamed.append(alert.shape is None)
    return np.mean(right), np.mean(unnamed)
