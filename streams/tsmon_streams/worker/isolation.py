"""Finding the rows that make an input fail, by trying it on copies of the state.

A trial lets only the first so many rows through the processor's screens. The fewest with which it
fails end in a culprit. That one is left out from then on, and the search goes on behind it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.engine.processor import SERIES_KEY, Outcome
from tsmon.engine.rows import compact
from tsmon.engine.screening import screening
from tsmon.errors import ServiceError
from tsmon_streams.store.database import StoreRefused
from tsmon_streams.worker.inputs import Input
from tsmon_streams.worker.state import State, series_keys

Check = Callable[[Outcome], None]  # raises if an outcome cannot be used
Record = Callable[[Batch, int], Ints]  # the rows that stand or fall with a row

_SERIES_AT_ONCE = 500  # in one copy, where series are independent


@dataclass(frozen=True)
class Culprit:
    rows: Batch
    error: Exception
    sender: str  # the name under which more of its kind may come


class _Trial:
    """A screen that numbers the rows that it sees, over all stages."""

    def __init__(self, left_out: Sequence[int], limit: float) -> None:
        self._left_out, self._limit = left_out, limit
        self.seen = 0
        self.last = (
            0,
            Batch.empty(),
        )  # the last batch to have a row below the limit, and its start
        self.error: Exception | None = None

    def __call__(self, batch: Batch) -> Batch:
        numbers = self.seen + np.arange(len(batch))
        if len(batch) and self.seen < self._limit:
            self.last = (self.seen, batch)
        self.seen += len(batch)
        return batch.take((numbers < self._limit) & ~np.isin(numbers, self._left_out))


class Search:
    """It leaves `state` as it is, which must not change meanwhile."""

    def __init__(self, state: State, record: Record, check: Check | None = None) -> None:
        self._state, self._record, self._check = state, record, check
        self._saved = state.whole()
        self._shared = {k: self._saved[k] for k in self._saved if not k.startswith(SERIES_KEY)}

    def culprits(self, given: Input) -> Iterator[Culprit]:
        keys = [key for key in self._saved if key.startswith(SERIES_KEY)]
        if self._state.processor.spans_series:
            yield from self._among_rows(self._copy(keys), given, None)
            return
        own = [key.removeprefix(SERIES_KEY) for key in keys]
        names = compact(given).names if isinstance(given, Batch) else own
        for at in range(0, len(names), _SERIES_AT_ONCE):
            yield from self._among_series(names[at : at + _SERIES_AT_ONCE], given)

    def _among_series(self, names: Sequence[str], given: Input) -> Iterator[Culprit]:
        if isinstance(given, Batch):
            given = of_names(given, names)
        keys = series_keys(given) if isinstance(given, Batch) else {SERIES_KEY + n for n in names}
        saved = self._copy([key for key in keys if key in self._saved])
        if len(names) == 1:
            yield from self._among_rows(saved, given, names[0])
        elif self._try(saved, given, (), np.inf).error:
            half = len(names) // 2
            yield from self._among_series(names[:half], given)
            yield from self._among_series(names[half:], given)

    def _among_rows(
        self, saved: Mapping[str, bytes | None], given: Input, sender: str | None
    ) -> Iterator[Culprit]:
        left_out: list[int] = []
        attempt = partial(self._try, saved, given, left_out)
        passed = 0
        while (failed := attempt(np.inf)).error:
            # The next row is tried first, as culprits often come in runs.
            limits = range(passed + 1, failed.seen + 1)
            if not limits or (not passed and attempt(0).error):
                return  # it is no row's doing
            if not (failed := attempt(limit := limits[0])).error:
                first = bisect_left(limits, True, key=lambda n: attempt(n).error is not None)
                if not (failed := attempt(limit := limits.start + first)).error:
                    return  # it fails only now and then
            start, batch = failed.last
            rows = self._record(batch, min(limit - start, len(batch)) - 1)
            left_out += (start + rows).tolist()
            passed = limit
            yield Culprit(
                batch.take(rows), failed.error, sender or batch.names[batch.codes[rows[0]]]
            )

    def _copy(self, keys: Sequence[str]) -> dict[str, bytes | None]:
        return self._shared | {key: self._saved[key] for key in keys}

    def _try(
        self, saved: Mapping[str, bytes | None], given: Input, left_out: Sequence[int], limit: float
    ) -> _Trial:
        trial, state = _Trial(left_out, limit), self._state.copy(saved)
        try:
            with screening(trial):
                outcome = state.apply(given)
            if outcome and self._check:
                self._check(outcome)
        except Exception as error:
            if self._check and type(error) is not StoreRefused and isinstance(error, ServiceError):
                raise  # the store's own trouble
            trial.error = error.with_traceback(None)
        return trial


def of_names(batch: Batch, names: Sequence[str]) -> Batch:
    wanted = set(names)
    return compact(
        batch.take(np.array([name in wanted for name in batch.names], bool)[batch.codes])
    )
