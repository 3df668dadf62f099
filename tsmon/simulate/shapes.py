"""Fault shapes of height one, as functions of how far the fault has gone, from 0 to 1."""

from collections.abc import Callable

import numpy as np

from tsmon.arrays import Floats

SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "surge": np.ones_like,
    "dip": lambda phase: -np.sin(np.pi * phase),
    "ramp": lambda phase: phase,
    "decay": lambda phase: np.exp(-3 * phase),
    "oscillation": lambda phase: np.sin(6 * np.pi * phase),
    "double bump": lambda phase: np.sin(2 * np.pi * phase) ** 2,
}
