"""What the default ensemble loses without each of its detectors."""

import numpy as np

import tsmon
from benchmarks.bench_detectors import MINUTE, START
from benchmarks.labelled import Corpus
from benchmarks.timing import Figure
from tsmon.detect.presets import PRESETS
from tsmon.monitors.settings import MonitorSettings

LENGTH, ONSET, SPAN = 36_000, 22 * 1440 + 360, 720


def faulty_series(random):
    """Faults that the public sets hardly hold. Each starts at ONSET."""
    steps, fault = np.arange(LENGTH), slice(ONSET, ONSET + SPAN)
    period, weekday = random.uniform(40, 90), steps // 1440 % 7
    pulses = 12.0 * (steps % period < 6)
    sawtooth = 20 * (steps % period / period)
    modes = 30.0 * (random.random(LENGTH // 40).repeat(40) < 0.5)
    # Cycles of uneven pace and height, which the fault splits into two low ones.
    phase = np.cumsum(1 / random.uniform(50, 80, LENGTH // 200).repeat(200))
    heights = random.uniform(10, 40, int(phase[-1]) + 1)[phase.astype(int)]
    cycles = heights * np.sin(np.pi * phase) ** 2
    hours = steps % 1440 / 60
    office = np.where(weekday >= 5, 0, np.interp(hours, [6, 12, 18], [0, 30, 0]))
    cases = {
        "split cycles": (cycles, (heights * np.sin(2 * np.pi * phase) ** 2)[fault] / 3),
        "missed beats": (pulses, 0.0),
        "reversed sawtooth": (sawtooth, 20 - sawtooth[fault]),
        "between two modes": (modes, 15.0),
        "twice the noise": (np.zeros(LENGTH), random.normal(0, 1.8, SPAN)),
        "a faint hum": (np.zeros(LENGTH), 1.8 * np.sin(steps[fault])),
        "a Tuesday like a Sunday": (office, 0.0),
    }
    for values, during in cases.values():
        values = values.copy()
        values[fault] = during
        yield values + random.normal(size=LENGTH)


def faults_caught(settings, seeds=10):
    times, caught = START + np.arange(LENGTH) * MINUTE, []
    for seed in range(seeds):
        for values in faulty_series(np.random.default_rng(seed)):
            alerts = tsmon.Monitor(settings).process("s", times, values)
            caught.append(any(times[ONSET] <= a.raised < times[ONSET + SPAN] for a in alerts))
    return f"{sum(caught)} of {len(caught)}"


def figures(data):
    nab, kpi, default = Corpus(data / "nab"), Corpus(data / "kpi"), PRESETS["default"].detectors
    for left_out in (None, *default):
        settings = MonitorSettings(detectors=tuple(d for d in default if d is not left_out))
        on_nab, on_kpi = nab.judge(settings), kpi.judge(settings)
        result = (
            f"NAB {on_nab.score:.1f}, F1 {on_nab.f1:.3f}; KPI F1 {on_kpi.f1:.3f}; "
            f"simulated {faults_caught(settings)}"
        )
        yield Figure(f"Without {left_out.name}" if left_out else "All detectors", result)
