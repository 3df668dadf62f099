"""A user's own class, or a river detector, as a detector."""

import copy
import importlib
import math
from typing import Any

from msgspec import field

from tsmon.detect.contract import Bank, Detector, Scores, Yardstick
from tsmon.detect.scale import Readings
from tsmon.errors import InputError


class Plugin(Detector, frozen=True, kw_only=True, tag="python"):
    """Each series gets an instance of the class at `path`, made with `options`.

    It has `score_one(value)`, which gives a score or None, and `learn_one(value)`. With
    `save() -> bytes` and `load(saved)` too, it carries on exactly after a restart.
    With `calibrate` off, its own score of 1 is the threshold.

    Args:
        path: The class, as "package.module:Class". It is imported, and so run as code.
        options: Keyword arguments for the class.
        calibrate: Whether its threshold is learnt from each series, as the built-in ones' are.

    Example:
        >>> class Size:
        ...     def score_one(self, value):
        ...         return abs(value)
        ...     def learn_one(self, value):
        ...         pass
        >>> import sys, types
        >>> sys.modules["my_detectors"] = types.SimpleNamespace(Size=Size)  # or a file of that name
        >>> Plugin(path="my_detectors:Size").score([1, -5, 2]).tolist()
        [1.0, 5.0, 2.0]
    """

    path: str
    options: dict[str, Any] = field(default_factory=dict)
    calibrate: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        model = self.make()
        for method in ("score_one", "learn_one"):
            if not hasattr(model, method):
                raise ValueError(f"{self.path} has no method `{method}`")

    @property
    def name(self) -> str:
        return self.path.rpartition(":")[2]

    @property
    def yardstick(self) -> Yardstick:
        return "peaks" if self.calibrate else "one"

    @property
    def saves(self) -> bool:
        return all(hasattr(self.make(), hook) for hook in ("save", "load"))

    def make(self) -> Any:
        module, _, name = self.path.partition(":")
        try:
            return getattr(importlib.import_module(module), name)(**copy.deepcopy(self.options))
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise ValueError(f'cannot make {self.path!r}, a "module:Class": {error}') from None

    def step(self, model: Any, value: float) -> float | None:
        score: float | None = model.score_one(value)
        model.learn_one(value)
        return score

    def bank(self) -> Bank:
        return _Models(self)


class River(Plugin, frozen=True, kw_only=True, tag="river"):
    """A detector from `river.anomaly`, such as "river.anomaly:GaussianScorer".

    A score that is a chance from 0 to 1 is stretched, so that it has a tail to calibrate.

    Example:
        >>> detector = River(path="river.anomaly:GaussianScorer", options={"grace_period": 20})
        >>> scores = detector.score([6, 7, 8] * 20 + [70])
        >>> bool(scores[-1] > 2 * scores[-2])
        True
    """

    def step(self, model: Any, value: float) -> float | None:
        arguments = (None, value) if model._supervised else ({"value": value},)
        score = float(model.score_one(*arguments))
        model.learn_one(*arguments)
        if type(model).__name__ in _UNBOUNDED:
            return max(score, 0.0)
        return math.sqrt(-math.log(min(max(1 - score, 1e-300), 1.0)))


_UNBOUNDED = ("LocalOutlierFactor", "OneClassSVM", "StandardAbsoluteDeviation", "LODA")


class _Models:
    def __init__(self, detector: Plugin) -> None:
        self._detector, self._saves = detector, detector.saves
        self._models: dict[int, Any] = {}

    def _model(self, slot: int) -> Any:
        if slot not in self._models:
            self._models[slot] = self._detector.make()
        return self._models[slot]

    def update(self, readings: Readings, out: Scores) -> None:
        values, bounds = readings.values.tolist(), readings.bounds.tolist()
        for run, slot in enumerate(readings.slots.tolist()):
            for i in range(bounds[run], bounds[run + 1]):
                try:
                    score = self._detector.step(self._model(slot), values[i])
                    out.score[i] = math.nan if score is None else abs(score)
                except Exception as error:
                    problem = f"{type(error).__name__}: {error}"
                    raise InputError(f"{self._detector.path} failed with {problem}") from error

    def grow(self, capacity: int) -> None:
        pass

    def clear(self, slot: int) -> None:
        self._models.pop(slot, None)

    def dump(self, slot: int) -> bytes | None:
        return bytes(self._models[slot].save()) if self._saves and slot in self._models else None

    def load(self, slot: int, saved: bytes) -> None:
        self._model(slot).load(saved)
