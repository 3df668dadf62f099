"""Timed events in order, with the windows between them worked out once."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Ints
from tsmon.errors import InputError

Span = float | str | timedelta | np.timedelta64

_UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


@dataclass(frozen=True)
class EventLog:
    """Events sorted by group, then time. Dates are held as nanoseconds."""

    codes: Ints
    names: list[Hashable]
    times: Any
    groups: Ints
    dated: bool

    def span(self, given: Span, name: str) -> Any:
        """A length of time from the user, in the units of `times`."""
        if not len(self.times):
            return 0
        number = None
        if not isinstance(given, timedelta | np.timedelta64):
            with suppress(ValueError):
                number = float(given)
        if self.dated and number not in (None, 0):
            raise InputError(f"The times are dates, so {name} needs a unit, as in '{given}min'.")
        if not self.dated and number is None:
            raise InputError(f"The times are plain numbers, so {name} is one too, not {given!r}.")
        try:
            length = number if number is not None else pd.Timedelta(given).value
        except ValueError as error:
            raise InputError(
                f"{name} is a length of time such as '10min', not {given!r}."
            ) from error
        if not 0 <= length < np.inf:
            raise InputError(f"{name} must be zero or more, not {given!r}.")
        return int(length) if self.times.dtype.kind == "i" and length == int(length) else length

    def words(self, length: float) -> str:
        if not self.dated:
            return f"{length:g}"
        seconds = length / 1e9
        unit = next((unit for unit, size in _UNITS.items() if seconds % size == 0), "second")
        amount = seconds / _UNITS[unit]
        return f"{amount:g} {unit}{'' if amount == 1 else 's'}"

    def first_after(self, delay: Any, inclusive: bool = False) -> Ints:
        """For each event, the first in its group over `delay` later, or else the group's end."""
        if len(self.times):  # a longer delay changes nothing, and could overflow
            delay = min(delay, np.ptp(self.times) * 2 + 1)
        targets = self.times + delay
        if targets.dtype.kind == "f":  # so that 0.1 + 0.7 reaches 0.8
            targets += np.spacing(np.abs(targets)) * (-2 if inclusive else 2) * bool(delay)
        moments, ranks = np.unique(self.times, return_inverse=True)
        reached = np.searchsorted(moments, targets, side="left" if inclusive else "right")
        bases = self.groups * (len(moments) + 1)
        return np.asarray(np.searchsorted(bases + ranks, bases + reached))


def event_log(events: Any, times: Any, groups: Any = None) -> EventLog:
    """From equal columns. A row that lacks its event, time or group is left out."""
    columns = {"event": events, "time": times, **({} if groups is None else {"group": groups})}
    columns = {name: pd.Series(values).reset_index(drop=True) for name, values in columns.items()}
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{len(column):,} {name}s" for name, column in columns.items())
        raise InputError(f"The columns differ in length: {sizes}.")
    frame = pd.DataFrame(columns).dropna()
    moments, dated = _moments(frame["time"])
    codes, names = pd.factorize(frame["event"])
    owners = np.zeros(len(frame), np.int64) if groups is None else pd.factorize(frame["group"])[0]
    order = np.lexsort((codes, moments, owners))
    codes, moments, owners = codes[order], moments[order], owners[order]
    # The same event twice at one moment is one event.
    fresh = np.ones(len(codes), bool)
    fresh[1:] = (np.diff(codes) != 0) | (np.diff(moments) != 0) | (np.diff(owners) != 0)
    return EventLog(codes[fresh], names.tolist(), moments[fresh], owners[fresh], dated)


def _moments(times: pd.Series) -> tuple[Any, bool]:
    times = times.infer_objects()
    if pd.api.types.is_integer_dtype(times):
        return times.to_numpy(np.int64), False
    if pd.api.types.is_numeric_dtype(times):
        if not np.isfinite(values := times.to_numpy(np.float64)).all():
            raise InputError("A time is infinite.")
        return values, False
    dates = pd.to_datetime(times, utc=True, format="ISO8601", errors="coerce")
    if dates.isna().any():
        raise InputError(
            f"The time {times[dates.isna()].iloc[0]!r} is neither a number nor an ISO 8601 date."
        )
    return dates.dt.tz_localize(None).to_numpy("datetime64[ns]").view(np.int64), True
