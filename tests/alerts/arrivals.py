"""Seeded times of arrival, in seconds from a Monday, with each parameter from a wide range."""

import numpy as np

from tests.engine.playing import DAY


def log_uniform(random, low, high, size=None):
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def poisson(random, count):
    return random.exponential(log_uniform(random, 1, 20_000), count).cumsum()


def log_normal(random, count):
    return log_uniform(random, 1, 600) * random.lognormal(0, random.uniform(0.3, 2), count).cumsum()


def pareto(random, count):
    return log_uniform(random, 1, 600) * random.pareto(random.uniform(1.5, 4), count).cumsum()


def bursty(random, count):
    step, burst = log_uniform(random, 0.5, 30), log_uniform(random, 3, 100)
    rests = random.exponential(step * burst * log_uniform(random, 2, 50), count)
    within = step * random.exponential(1, count) ** random.integers(2)
    return np.where(random.random(count) < 1 / burst, rests, within).cumsum()


def by_time_of_day(random, count):
    times = random.exponential(log_uniform(random, 10, 600), 3 * count).cumsum()
    night = log_uniform(random, 0.005, 0.5)
    day = ((1 - np.cos(2 * np.pi * times / DAY)) / 2) ** random.uniform(0.5, 3)
    return times[random.random(len(times)) < night + (1 - night) * day]


def on_change(random, count):
    times = np.arange(10 * count) * random.choice([10, 60, 300])
    wander = random.normal(0, log_uniform(random, 0.02, 0.5), len(times)).cumsum()
    level = (log_uniform(random, 2, 50) * np.sin(2 * np.pi * times / DAY) + wander).round()
    return times[np.append(True, np.diff(level) != 0)]


def lossy(random, count):
    times = np.arange(count) * random.choice([1, 10, 60, 300, 900])
    return times[random.random(count) > log_uniform(random, 0.001, 0.3)]


def collection_gaps(random, count):
    step = random.choice([1, 2, 5, 10])
    lost = random.integers(2, 15, count) * (random.random(count) < log_uniform(random, 5e-4, 0.02))
    return step * (1 + lost).cumsum()


IRREGULAR = poisson, log_normal, pareto, bursty, by_time_of_day, on_change, lossy, collection_gaps
