"""What the families of made-up series share: a clock, cycles, noise and wandering."""

from dataclasses import dataclass, field

import numpy as np
from scipy.signal import lfilter

DAY = 86_400
STEPS = (1, 5, 10, 15, 30, 60, 60, 60, 120, 300, 300, 300, 600, 900, 1800, 3600)


class Draws(np.random.Generator):
    def log_uniform(self, low, high, size=None):
        return np.exp(self.uniform(np.log(low), np.log(high), size))

    def length(self, low, high):
        return int(self.log_uniform(low, max(high, low) + 1))

    def chance(self, share):
        return self.random() < share

    def pick(self, *choices):
        return choices[self.integers(len(choices))]

    def clock(self, days=0, slowest=3600, readings=0):
        """Seconds, from any time of any day, for at least so many days and readings."""
        step = self.pick(
            *(s for s in STEPS if days * DAY / s <= 65_000 - 20_000 * (days < 30) and s <= slowest)
        )
        count = max(self.length(3000, 30_000), int(days * self.uniform(1, 1.5) * DAY / step))
        count = max(min(count, max(400, 2 * days) * DAY // step), readings)
        return (self.integers(19_000 * DAY, 20_000 * DAY) // step + np.arange(count)) * step

    def wander(self, count, memory):
        """Unit variance, and a correlation that lasts about `memory` readings."""
        keep = np.exp(-1 / memory)
        shocks = self.normal(size=count) * np.sqrt(1 - keep**2)
        return lfilter([1], [1, -keep], shocks, zi=[keep * self.normal()])[0]

    def swell(self, count, memory):
        """As `wander`, and smooth."""
        rough, keep = self.wander(count, memory), np.exp(-4 / memory)
        return lfilter([1 - keep], [1, -keep], rough, zi=[keep * rough[0]])[0]

    def noise(self, count):
        """Unit variance, with light or moderate tails."""
        kind = self.pick("normal", "normal", "normal", "uniform", "laplace", "t", "coloured")
        if kind == "coloured":
            return self.wander(count, self.log_uniform(0.7, 4))
        if kind == "t":
            return self.standard_t(freedom := self.uniform(6, 14), count) * np.sqrt(1 - 2 / freedom)
        scale = {"normal": 1, "uniform": 12**0.5, "laplace": 0.5**0.5}[kind]
        return (getattr(self, kind)(size=count) - 0.5 * (kind == "uniform")) * scale

    def shape(self, phase, edges=True):
        """One cycle's shape, from 0 to 1, at phases from 0 to 1."""
        phase = (phase + self.random()) % 1
        if edges and self.chance(0.3):
            rise, top, fall = self.log_uniform(0.002, 0.15), self.uniform(0.2, 0.5), self.random()
            corners = np.cumsum([0, rise, top, 0.002 + 0.3 * fall**2])
            return np.interp(phase, corners, [0, 1, self.uniform(0.7, 1), 0])
        wave = np.sin(2 * np.pi * phase)
        for harmonic in range(2, self.integers(2, 6)):
            wave += (
                self.normal()
                / harmonic**1.5
                * np.sin(2 * np.pi * (harmonic * phase + self.random()))
            )
        return ((wave - wave.min()) / np.ptp(wave)) ** self.log_uniform(0.7, 2.5)

    def traffic(self, seconds, edges=True):
        """A positive level of about 1 that follows the day, perhaps the week, and perhaps grows."""
        night = self.log_uniform(0.01, 0.8)
        level = night + (1 - night) * self.shape(seconds % DAY / DAY, edges)
        if self.chance(0.4):
            level *= 1 + self.log_uniform(0.1, 4) * np.linspace(0, 1, len(seconds)) ** self.pick(
                1, 2
            )
        return level


def weekend(seconds):
    return (seconds // DAY + 3) % 7 >= 5


@dataclass
class Ordinary:
    """A series with nothing wrong, and what is needed to size a fault in it."""

    seconds: np.ndarray
    values: np.ndarray
    level: np.ndarray | None = None  # where a reading can be foretold, what to
    noise: np.ndarray | float = 1.0  # and how well
    sway: np.ndarray | float = 0.0  # how far that level strays, unforeseeably and slowly
    learnt: int = 0  # the row by which each of its habits has shown three or four times
    faults: list = field(default_factory=list)  # those that only this family can have
    whole: bool = False  # its readings are counts
    calendar: bool = False  # it follows the clock
    unjudged: list = field(default_factory=list)
    clean: np.ndarray | None = None  # the values before any fault

    @property
    def step(self):
        return int(np.median(np.diff(self.seconds)))

    def cut(self, count):
        for name in ("seconds", "values", "level", "noise", "sway"):
            if np.ndim(column := getattr(self, name)):
                setattr(self, name, column[:count])

    def row(self, days):
        return int(self.seconds.searchsorted(self.seconds[0] + days * DAY))
