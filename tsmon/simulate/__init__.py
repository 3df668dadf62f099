"""Seeded streams with known faults, for the demo and for tests."""

from tsmon.simulate.simulation import Simulation
from tsmon.simulate.stream import Fault, Stream

__all__ = ["Fault", "Simulation", "Stream"]
