"""Fans in three halls. A hall's fans follow its demand, and now and then one goes its own way."""

from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import SECOND
from tsmon.simulate.stream import Episode, Stream

HALLS = {"north": 31, "east": 47, "south": 19}  # the period of each one's demand, in steps
_HEALTHY_EPISODES = 2


class Fleet(Stream):
    name = "fleet"
    episode_steps = 200

    def __init__(self, origin: int, seed: int = 0, fans: int = 6) -> None:
        super().__init__(origin, seed, step=3 * SECOND)
        self._halls = np.arange(len(HALLS)).repeat(fans)
        self._names = [f"{hall}/fan-{fan + 1}" for hall in HALLS for fan in range(fans)]
        self._sizes = np.random.default_rng(seed).uniform(0.7, 1.4, len(self._names))

    @property
    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "fleet": {"step": self.step // SECOND}}

    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        periods = np.array(list(HALLS.values()))[self._halls]
        demand, faults = np.sin(2 * np.pi * steps[:, None] / periods), []
        # One hall's demand jumps for all its fans at once, which is no fault.
        jump = random.integers(100) + np.arange(random.integers(20, 100))
        demand[np.ix_(jump, self._halls == number % len(HALLS))] += random.uniform(2, 6)
        if number >= _HEALTHY_EPISODES:
            fan, kind = random.integers(len(self._names)), ("flat", "hunting")[number % 2]
            rows = random.integers(10, 50) + np.arange(random.integers(50, 70))
            own = 2 * np.sin(steps[rows]) if kind == "hunting" else 0
            demand[rows, fan] = demand[rows[0], fan] + own
            faults.append(self.fault(self._names[fan], kind, steps[rows]))
        readings = self._sizes * (900 + 120 * demand + random.normal(0, 6, demand.shape))
        return self.long_batch(self._names, steps, readings), faults
