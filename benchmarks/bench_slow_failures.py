"""`warn_ahead` and drift alerts on made-up series. No setting was chosen on these seeds."""

from collections import Counter

import numpy as np

import tsmon
from benchmarks.slow_failures import FAILING, HEALTHY, generate, wear
from benchmarks.timing import Figure
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import DAY, HOUR, MINUTE, SECOND

SEEDS = range(2000, 2050)
_UNITS = {"days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": SECOND}


def alerts_of(times, values, **settings):
    """Each alert as it last stood."""
    monitor = tsmon.Monitor({"silent": False, **settings})
    monitor.process("s", times.astype("datetime64[ns]"), values)
    return list({alert.id: alert for alert in monitor.latest.alerts}.values())


def warnings_of(case):
    alerts = alerts_of(case.times, case.values, detectors=[], **case.settings)
    return [alert for alert in alerts if alert.kind == "forecast"]


def time_told(alert):
    amount, unit = alert.summary.partition("in about ")[2].partition(":")[0].split()
    return float(amount) * _UNITS[unit]


def verdict(case):
    """On a series that reaches its limit."""
    warnings = warnings_of(case)
    if len(warnings) != 1:
        return "several" if warnings else "none"
    left = case.reached - nanoseconds(warnings[0].raised)
    return "right" if abs(time_told(warnings[0]) - left) <= 0.25 * left else "mistimed"


def cases(family, seeds):
    """Noise can leave a failing series short of its limit, or take a healthy one past it."""
    drawn = (generate(family, seed) for seed in seeds)
    return [case for case in drawn if (case.reached is None) == (family in HEALTHY)]


def figures(data):
    verdicts = Counter(verdict(case) for family in FAILING for case in cases(family, SEEDS))
    total, single = verdicts.total(), verdicts["right"] + verdicts["mistimed"]
    yield Figure("Reach the limit: exactly one warning", f"{single} of {total}")
    right = f"{verdicts['right'] / total:.1%}"
    yield Figure("Reach the limit: one warning, with the time within 25%", right)
    warned = [bool(warnings_of(case)) for family in HEALTHY for case in cases(family, SEEDS)]
    yield Figure("Never reach it: any warning", f"{np.mean(warned):.1%} of {len(warned)}")

    worn = [alerts_of(*wear(seed)[:2]) for seed in SEEDS]
    drifts = [[(a.severity, a.state) for a in alerts if a.kind == "drift"] for alerts in worn]
    found = drifts.count([("critical", "open")])
    yield Figure("Wear, with no limit: one open, critical drift alert", f"{found} of {len(worn)}")
    alone = sum(len(alerts) == 1 for alerts in worn)
    yield Figure("Wear, with no limit: one alert in all", f"{alone} of {len(worn)}")
