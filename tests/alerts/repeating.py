"""Seeded series that repeat values and have nothing wrong. Each gives values for these seconds."""

import numpy as np
from scipy.signal import lfilter

from tests.alerts.arrivals import log_uniform
from tests.engine.playing import DAY, HOUR


def _wander(random, count, memory):
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=count))


def _alternating(random, count, off, on):
    lengths = np.ceil(np.c_[off, on].ravel()).clip(1, count).astype(int)
    return np.searchsorted(lengths.cumsum(), np.arange(count), "right") % 2


def bursts(random, times):
    count = len(times)
    rests = log_uniform(random, 3, 300) * random.lognormal(0, random.uniform(0.3, 1.8), count)
    on = _alternating(random, count, rests, random.exponential(log_uniform(random, 1, 30), count))
    return on * random.gamma(2, 5, count).round(random.integers(3))


def office(random, times):
    opens, closes = random.uniform(5, 10) * HOUR, random.uniform(15, 22) * HOUR
    busy = (times % DAY > opens) & (times % DAY < closes) & (times // DAY % 7 < 5)
    return busy * random.poisson(log_uniform(random, 1, 1000), len(times))


def jobs(random, times):
    every = random.choice([1, 7, 30]) * DAY
    running = (times + random.integers(every)) % every < log_uniform(random, 1, 8) * HOUR
    return running * random.normal(500, 20, len(times))


def gauge(random, times):
    rests = log_uniform(random, 10, 800) * random.gamma(random.uniform(1, 8), 0.3, len(times))
    return 100 - np.searchsorted(rests.cumsum(), np.arange(len(times))) % 80


def on_off(random, times):
    off, on = (random.gamma(3, log_uniform(random, 1, 100), len(times)) for _ in range(2))
    noise = random.integers(2) * random.normal(size=len(times))
    return _alternating(random, len(times), off, on) * (110 + noise)


def quantised(random, times):
    wander = _wander(random, len(times), log_uniform(random, 50, 5000))
    daily = random.integers(2) * log_uniform(random, 1, 10) * np.sin(2 * np.pi * times / DAY)
    return (log_uniform(random, 0.5, 10) * wander + daily).round()


def ratio(random, times):
    trials = random.poisson(log_uniform(random, 5, 500) * (1.05 + np.sin(times / DAY * 2 * np.pi)))
    rate = log_uniform(random, 1e-4, 0.05) * np.exp(_wander(random, len(times), 300))
    return abs(random.integers(2) - random.binomial(trials + 1, rate.clip(0, 1)) / (trials + 1))


def clipped(random, times):
    load = 20 * _wander(random, len(times), log_uniform(random, 5, 1000))
    noise = random.normal(0, log_uniform(random, 0.1, 5), len(times))
    return (random.uniform(50, 95) + load + noise).clip(0, 100)


REPEATING = bursts, office, jobs, gauge, on_off, quantised, ratio, clipped
