"""Verdicts: how many repeats of a false alarm go quiet, and how many other faults do."""

from collections import defaultdict

import numpy as np
import pandas as pd

from benchmarks.timing import Figure
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import MINUTE, Batch
from tsmon.engine.processor import AlertVerdict
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.engine.settings import SeriesSettings
from tsmon.monitors.naming.processor import Named
from tsmon.simulate.shapes import SHAPES

# A shape, and its length in readings.
KINDS = {
    "spike": (np.ones_like, 1),
    "drop": (lambda phase: -np.ones_like(phase), 2),
    "bump": (lambda phase: np.sin(np.pi * phase), 30),
    **{name: (SHAPES[name], 30) for name in ("dip", "surge", "ramp", "decay", "oscillation")},
}
SPACING = 700
# By how many faults were marked false, and the role of the later one.
ROWS = {
    (1, "repeat"): "a repeat, after one verdict",
    (3, "repeat"): "a repeat, after three",
    (3, "smaller"): "a copy at 0.6 of the size",
    (3, "larger"): "a fault two or four times as large",
    (3, "longer"): "a fault three times as long",
    (3, "different"): "another shape, or upside down",
}


def scored(times, values):
    batch = Batch(["x"], np.zeros(len(times), np.int64), times, values[:, None])
    return SeriesProcessor(SeriesSettings()).process(batch)


def after_verdicts(outcome, verdicts):
    """Each alert's listings, by id."""
    named, listings = Named(SeriesProcessor(SeriesSettings()), ()), defaultdict(list)
    for verdict in verdicts:
        named.tell(verdict)
    for alert in named.review(outcome).alerts:
        listings[alert.id].append(alert)
    return listings


def planted(background, kind, size, random):
    """Three faults to be marked false, and then others. Gives their spans, and the outcome."""
    shape, length = KINDS[kind]
    later = [("repeat", shape, size, length)] * 6 + [("smaller", shape, 0.6 * size, length)] * 2
    later += [("larger", shape, times * size, length) for times in (2, 4)]
    later += [("longer", shape, size, 3 * length + 6), ("different", shape, -size, length)]
    others = (one for name, one in KINDS.items() if name != kind)
    later += [("different", other, size, readings) for other, readings in others]
    faults = [("marked", shape, size, length)] * 3
    faults += [later[place] for place in random.permutation(len(later))]
    values, spans = background[: SPACING * (len(faults) + 4)].copy(), []
    for place, (role, shape, size, length) in enumerate(faults, 3):
        start = SPACING * place + random.integers(SPACING // 3)
        length = round(length * random.uniform(0.8, 1.2))
        phase = (np.arange(length) + 0.5) / length
        values[start : start + length] += size * random.uniform(0.85, 1.15) * shape(phase)
        spans.append((role, start * MINUTE, (start + length) * MINUTE))
    return spans, scored(np.arange(len(values)) * MINUTE, values)


def quiet_faults(spans, outcome, marked):
    """The role of each later fault that raised an alert, and whether it notified nobody."""
    final = {alert.id: alert for alert in outcome.alerts}.values()
    during = [
        [a for a in final if start <= nanoseconds(a.raised) <= end] for _, start, end in spans
    ]
    examples = [alerts[0] for alerts in during[:3] if alerts][:marked]
    now = spans[3][1] - MINUTE
    listings = after_verdicts(outcome, [AlertVerdict(now, alert, False) for alert in examples])
    for (role, _, _), alerts in zip(spans[3:], during[3:], strict=True):
        if alerts and examples:
            yield role, all(one.muted for alert in alerts for one in listings[alert.id])


def backgrounds(data, random):
    steps = np.arange(SPACING * 30)
    noise = random.normal(100, 1, (3, len(steps)))
    cycles = [0, 30 * np.sin(2 * np.pi * steps / 1440), 5 * np.sin(2 * np.pi * steps / 60)]
    yield from (("generated", one + cycle) for one, cycle in zip(noise, cycles, strict=True))
    for path in sorted((data / "kpi" / "series").iterdir())[::3]:
        yield "KPI", pd.read_csv(path)["value"].to_numpy()


def trials(data, seed):
    random = np.random.default_rng(seed)
    for name, background in backgrounds(data, random):
        # How far the series strays within half an hour, which is the noise where it has no cycle.
        level = pd.Series(background).rolling(31, center=True, min_periods=1).median()
        noise = np.quantile(np.abs(background - level), 0.95) / 2
        for kind in KINDS:
            for size in (12, 30):
                yield name, kind, *planted(background, kind, size * noise, random)


def labelled(data, name):
    """Each series' labelled windows, its middle time and its outcome."""
    labels = pd.read_csv(data / name / "labels.csv", parse_dates=["start", "end"])
    for path in sorted((data / name / "series").iterdir()):
        table = pd.read_csv(path)
        clock = table["timestamp"]
        times = pd.to_datetime(clock, unit="s" if clock.dtype.kind == "i" else None)
        times = times.dt.as_unit("ns").astype("int64").to_numpy()
        own = labels[labels["series"] == path.name.split(".")[0]]
        windows = [(start.value, end.value) for start, end in zip(own.start, own.end, strict=True)]
        yield windows, int(times[len(times) // 2]), scored(times, table["value"].to_numpy(float))


def judged_by_labels(windows, middle, outcome):
    """After verdicts on the first half: false alerts, those muted, incidents, and those muted."""

    def window_of(alert):
        time = nanoseconds(alert.raised)
        return next((window for window in windows if window[0] <= time <= window[1]), None)

    final = [a for a in {a.id: a for a in outcome.alerts}.values() if a.kind != "silent"]
    earlier = [alert for alert in final if nanoseconds(alert.raised) <= middle]
    verdicts = [AlertVerdict(middle, alert, bool(window_of(alert))) for alert in earlier]
    listings, quiet = after_verdicts(outcome, verdicts), defaultdict(list)
    for alert in final[len(earlier) :]:
        quiet[window_of(alert)].append(all(one.muted for one in listings[alert.id]))
    false = quiet.pop(None, [])
    return len(false), sum(false), len(quiet), sum(map(all, quiet.values()))


def figures(data):
    counts = defaultdict(list)
    for name, _, spans, outcome in trials(data, seed=1):
        for marked in (1, 3):
            for role, quiet in quiet_faults(spans, outcome, marked):
                counts[marked, role, name].append(quiet)
    for (marked, role), title in ROWS.items():
        own = ((name, counts[marked, role, name]) for name in ("generated", "KPI"))
        shares = (f"{sum(quiet)} of {len(quiet)} on {name} series" for name, quiet in own)
        yield Figure(f"Muted: {title}", "; ".join(shares))
    for name in ("kpi", "nab"):
        false, muted, incidents, lost = np.sum(
            [judged_by_labels(*series) for series in labelled(data, name)], axis=0
        )
        yield Figure(f"{name.upper()}, second halves: false alerts muted", f"{muted} of {false}")
        yield Figure(
            f"{name.upper()}, second halves: detected incidents muted", f"{lost} of {incidents}"
        )
