"""A simulated stream for measuring how well shapes are named."""

import numpy as np

from tsmon.arrays import Ints
from tsmon.simulate.plant import SENSORS
from tsmon.simulate.shapes import SHAPES
from tsmon.simulate.stream import Episode, Stream


class ShapedFaults(Stream):
    """The plant's sensors, each with a fault an episode: any shape, at any size and speed."""

    name = "shapes"
    episode_steps = 1800

    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        readings, faults = [sensor.readings(steps, random) for sensor in SENSORS.values()], []
        for column, (name, sensor) in enumerate(SENSORS.items() if number else ()):
            kind = list(SHAPES)[(number + column) % len(SHAPES)]
            rows = random.integers(100, 1300) + np.arange(random.integers(24, 73))
            size = sensor.noise * random.uniform(20, 60)
            readings[column][rows] += size * SHAPES[kind](np.linspace(0, 1, len(rows)))
            faults.append(self.fault(name, kind, steps[rows]))
        return self.long_batch(list(SENSORS), steps, np.column_stack(readings)), faults
