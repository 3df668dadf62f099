"""Forecasts of real series from rolling origins, beside statsforecast's AutoETS and MSTL."""

import time

import numpy as np
import pandas as pd

from benchmarks.bench_forecasts import cases, peers
from benchmarks.timing import Figure, best_time
from tsmon import series

_PEERS = {"MSTL": peers.mstl, "AutoETS": peers.auto_ets, "seasonal naive": peers.seasonal_naive}
_OURS = {
    "tsmon": lambda case: series.forecast(case.past, len(case.future)),
    "untimed": lambda case: series.forecast(case.past.to_numpy(), len(case.future)),
}
_GROUPS = {
    "5-minute": "metrics in 5-minute means, 48 steps ahead",
    "hourly": "metrics in hourly means, 24 steps ahead",
    "monthly to yearly": "monthly, quarterly and yearly series, 12, 8 and 6 steps ahead",
}
_MEASURES = {
    "mase": ("MASE", "{:.3f}"),
    "coverage": ("Inside the 95% interval", "{:.1%}"),
    "time": ("Time a forecast", "{:.1f} ms"),
}


def figures(data):
    results = _results([*cases.classics(), *cases.metrics(data)])
    everything = f"all {results['series'].nunique()} held-out series"
    yield from _compared(results, everything, _MEASURES)
    untimed = results[results["method"] == "untimed"]["mase"].mean()
    yield Figure(f"MASE, {everything}, given no times", f"{untimed:.3f}")
    for group, title in _GROUPS.items():
        rows = results[results["group"] == group]
        yield from _compared(rows, f"{rows['series'].nunique()} {title}", ["mase", "coverage"])
    airline = _results(list(cases.airline()))
    yield from _compared(airline, "airline passengers, 12 steps ahead (not held out)", ["coverage"])
    yield from _growth()


def _results(every):
    methods = (_OURS | _PEERS).items()
    return pd.DataFrame(row for name, method in methods for row in _measured(name, method, every))


def _measured(name, method, every):
    for case in {case.group: case for case in every}.values():
        method(case)  # compiles
    for case in every:
        started = time.process_time()
        mean, low, high = method(case)
        taken = 1000 * (time.process_time() - started)
        scores = {"mase": case.mase(mean), "coverage": case.coverage(low, high), "time": taken}
        yield {"method": name, "group": case.group, "series": case.name, **scores}


def _compared(results, title, measures):
    for measure in measures:
        label, form = _MEASURES[measure]
        means = results.groupby("method")[measure].mean()
        theirs = "; ".join(f"{name} {form.format(means[name])}" for name in _PEERS)
        yield Figure(f"{label}, {title}", form.format(means["tsmon"]), theirs)


def _growth():
    """On a daily sine with noise, read each minute."""
    counts, noise = (10_000, 100_000, 1_000_000), np.random.default_rng(0).normal(size=1_000_000)
    values = 50 + 5 * np.sin(2 * np.pi * np.arange(len(noise)) / 1440) + noise
    readings = pd.Series(values, pd.date_range("2020", periods=len(values), freq="min"))
    jobs = {
        "`find_period`": series.find_period,
        "`forecast` of 1,440 steps": lambda x: series.forecast(x, 1440),
    }
    for name, job in jobs.items():
        times = [
            best_time(lambda job=job, n=n: job(readings[:n]), 2, time.process_time)[0]
            for n in counts
        ]
        sizes = "; ".join(f"{count:,}" for count in counts)
        yield Figure(f"{name}, {sizes} points", "; ".join(f"{1000 * t:.0f} ms" for t in times))
