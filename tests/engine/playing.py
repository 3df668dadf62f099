"""Helpers that play arrays through a Monitor."""

import numpy as np

import tsmon

MONDAY = np.datetime64("2026-01-05T00:00", "s")
HOUR, DAY = 3600, 86_400


def clock(length, step=60, start=MONDAY):
    return start + np.arange(length) * step


def noise(length, seed=0, level=20.0, spread=1.0):
    return np.random.default_rng(seed).normal(level, spread, length)


def final(outcome_alerts):
    """Each alert as it last stood, in the order raised."""
    return list({alert.id: alert for alert in outcome_alerts}.values())


def alerts_of(values, step=60, times=None, **settings):
    monitor = tsmon.Monitor(settings or None)
    monitor.process("s", clock(len(values), step) if times is None else times, values)
    return final(monitor.latest.alerts)


def rows(alerts, step=60, column="raised"):
    return [int((getattr(a, column) - MONDAY) // np.timedelta64(step, "s")) for a in alerts]
