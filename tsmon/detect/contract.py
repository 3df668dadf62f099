"""What a detector is. `tsmon.detect.check_detector` tests that one keeps these promises.

A detector scores a point and only then learns it. It treats each series on its own, and gives the
same scores however the input is cut. Larger is odder, no score is negative, and NaN means no
opinion. Thresholds and incidents are decided downstream.
"""

import hashlib
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Protocol, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tsmon.arrays import Floats, as_floats, as_ints
from tsmon.detect.scale import Readings
from tsmon.options import Options
from tsmon.state import Memory, Rows

Window = Annotated[int, msgspec.Meta(ge=4, le=4096)]
Count = Annotated[int, msgspec.Meta(ge=1, le=4096)]
Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]

# What a raw score is judged against:
# - peaks: its own earlier peaks on this series;
# - sides: the same, with rises and falls kept apart;
# - range: the series' whole range, for a distance that shrinks as more has been seen;
# - one: nothing, as a score of 1 is the detector's own verdict.
Yardstick = Literal["peaks", "sides", "range", "one"]

# Further tests of the residual from a detector's expected value:
# - jump: the residual less its mean over the last few readings;
# - short and long: its mean over about 4 and 32 readings;
# - signs: how one-sided about 96 residuals are, whatever their size.
ResidualTest = Literal["jump", "short", "long", "signs"]


class Scores(NamedTuple):
    """A detector's output, all NaN until it fills them in.

    One that expects a value says which, and how much of the user's unit a score of 1 stands for.
    """

    score: Floats
    expected: Floats
    unit: Floats

    @classmethod
    def blank(cls, length: int) -> Self:
        return cls(*np.full((3, length), np.nan))


class Bank(Memory, Protocol):
    """One detector's state for many series."""

    def update(self, readings: Readings, out: Scores) -> None: ...


class Detector(Options, frozen=True, kw_only=True, tag_field="kind"):
    """The base of every detector. It holds parameters only, and `bank()` makes the state.

    A detector is used through the `detectors` setting, or alone through `score`.

    Args:
        weight: Multiplies its part of the series' score.
        tests: Further tests of the residual, for a detector that expects a value: any of "short",
            "long", "signs" and "jump".

    Example:
        >>> from tsmon.detect import Median
        >>> isinstance(Median(weight=2), Detector), Median().name
        (True, 'median')
    """

    finds: ClassVar[str] = "pattern"  # the kind of alert that it leads to
    seasonal: ClassVar[bool] = False  # it expects what is usual for the time of day or week
    version: ClassVar[int] = 1  # raised when the meaning of its saved state changes
    unlearnt: ClassVar[tuple[str, ...]] = ("tests",)  # settings that leave that state as it is

    weight: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0
    tests: tuple[ResidualTest, ...] = ()

    def __post_init__(self) -> None:
        if self.tests and self.finds != "value":
            raise ValueError(
                f"`tests` need a detector that expects a value, and {self.name} does not"
            )

    def bank(self) -> Bank:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def yardstick(self) -> Yardstick:
        return "peaks"

    @property
    def noise_gain(self) -> float:
        """For a score in the user's units, the share of a reading's noise left in it; else 0."""
        return 0.0

    @property
    def quiet(self) -> float:
        """For any other score, about the peak that plain noise gives it.

        No threshold is learnt from less, so a series that rests at one value is not touchy.
        """
        return 0.0

    @property
    def trial(self) -> int:
        """For how many nanoseconds it must have given scores, at least, before it is heard."""
        return 0

    @property
    def saves(self) -> bool:
        """Whether its bank can be saved. If not, it learns the latest readings again."""
        return True

    @property
    def fingerprint(self) -> str:
        """Names the saved state. It ignores the settings that change no learning."""
        parameters = msgspec.to_builtins(self, enc_hook=int)
        parameters |= {"weight": None, "version": self.version}
        parameters = {key: value for key, value in parameters.items() if key not in self.unlearnt}
        digest = hashlib.sha256(msgspec.json.encode(parameters, order="sorted"))
        return f"{self.__struct_config__.tag}-{digest.hexdigest()[:8]}"

    def score(self, values: ArrayLike, times: ArrayLike | None = None) -> Floats:
        """One raw score for each value of one series, from the values up to it.

        Args:
            values: The readings, oldest first. NaN is a missing one.
            times: Their times, as datetime64. Only a seasonal detector needs them.

        Returns:
            The scores, on the detector's own scale. NaN is no opinion.

        Example:
            >>> from tsmon.detect import Median
            >>> int(np.nanargmax(Median().score([7] * 50 + [70] + [7] * 9)))
            50
        """
        points = as_floats(values)
        present = np.flatnonzero(np.isfinite(points))
        clock = present if times is None else as_ints(np.asarray(times, "datetime64[ns]"))[present]
        bank, out = self.bank(), Scores.blank(len(present))
        bank.grow(1)
        bank.update(Readings.of_one(points[present], clock), out)
        scores = np.full(len(points), np.nan)
        scores[present] = out.score
        return scores


class KernelDetector(Detector, frozen=True, kw_only=True):
    """A detector whose state is plain arrays, updated by a kernel."""

    def row_types(self) -> tuple[DTypeLike, ...]:
        """The type of one series' row, for each array that `update` is given."""
        raise NotImplementedError

    def update(self, readings: Readings, out: Scores, *state: Any) -> None:
        raise NotImplementedError

    def bank(self) -> Bank:
        return _KernelBank(self)


class _KernelBank(Rows):
    def __init__(self, detector: KernelDetector) -> None:
        super().__init__(*detector.row_types())
        self._detector = detector

    def update(self, readings: Readings, out: Scores) -> None:
        self._detector.update(readings, out, *self.arrays)
