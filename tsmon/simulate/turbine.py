"""A machine whose sensors all follow its load. In a fault one strays, yet stays in range."""

from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.simulate.stream import Episode, Stream

# Each sensor's reading at no load, its rise to full load, and its noise.
SENSORS = {
    "turbine/power": (20, 80, 0.6),
    "turbine/fuel flow": (1.1, 3.2, 0.03),
    "turbine/exhaust temperature": (380, 160, 1.5),
    "turbine/vibration": (1.4, 1.8, 0.02),
}
_HEALTHY_EPISODES = 3


class Turbine(Stream):
    name = "machine"
    episode_steps = 600

    @property
    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "machine": {}}

    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        names, (idle, rise, noise) = list(SENSORS), np.transpose(list(SENSORS.values()))
        load = 0.5 + 0.3 * np.sin(steps / 47) + 0.15 * np.sin(steps / 13)
        loads, faults = np.tile(load[:, None], len(names)), []
        if number >= _HEALTHY_EPISODES:
            column = (number + self.seed) % len(names)
            rows = random.integers(50, 300) + np.arange(random.integers(60, 120))
            loads[rows, column] += 0.15 if load[rows].mean() < 0.5 else -0.15
            faults.append(self.fault(names[column], "relation", steps[rows]))
        readings = idle + rise * loads + random.normal(0, noise, loads.shape)
        return self.long_batch(names, steps, readings), faults
