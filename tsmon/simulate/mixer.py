"""A mixer's torque, in modes that are known from examples and in one that is not."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.simulate.stream import Episode, Stream

SERIES = "mixer/torque"
MODES: dict[str, Callable[[Ints], Floats]] = {
    "idle": lambda steps: np.full(len(steps), 5.0),
    "mixing": lambda steps: 40 + 8 * np.sin(2 * np.pi * steps / 16),
    "kneading": lambda steps: 30 + 2.5 * (steps % 12),
    "jammed": lambda steps: 70 + 6.0 * (steps % 4 < 2),
    "unknown": lambda steps: 40 + 25 * np.sin(2 * np.pi * steps / 5),
}
_ROUTINE = ("idle", "mixing", "kneading")
_FAULTS = ("jammed", "unknown")
_NOISE = 0.8


class Mixer(Stream):
    name = "modes"
    episode_steps = 600

    @property
    def settings(self) -> dict[str, Any]:
        random, steps = np.random.default_rng(self.seed), np.arange(96)
        examples = {
            mode: [random.normal(torque(steps), _NOISE).round(1).tolist()]
            for mode, torque in MODES.items()
            if mode != "unknown"
        }
        modes = {"examples": examples, "window": 32, "radius": 4, "alert_on": list(_FAULTS)}
        return {"name": self.name, "modes": modes}

    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        modes, faults = [*_ROUTINE, "mixing"], []
        spells = np.array_split(steps, len(modes))
        if number % 2:
            modes[-1] = _FAULTS[number // 2 % len(_FAULTS)]
            faults.append(self.fault(SERIES, modes[-1], spells[-1]))
        torque = np.concatenate([MODES[mode](at) for mode, at in zip(modes, spells, strict=True)])
        return self.long_batch([SERIES], steps, random.normal(torque, _NOISE)[:, None]), faults
