"""Rows that are set aside: before the processor sees them, or by what it says of them."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np

from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Points
from tsmon.options import Duration
from tsmon_streams.rejection import Rejection, RejectionKind

LONGEST_NAME = 500  # bytes, of a key or a column; a PostgreSQL index takes about 2,700

_BY_FATE: dict[Fate, tuple[RejectionKind, str]] = {
    Fate.LATE: ("late", "older than the series' last point, by more than allowed_lateness"),
    Fate.DUPLICATE: ("duplicate", "its event id was seen before"),
    Fate.REFUSED: ("refused", "a new series, past max_series"),
}


def name_problem(name: str) -> str | None:
    if len(name.encode(errors="replace")) > LONGEST_NAME:
        return f"the name is longer than {LONGEST_NAME} bytes"
    if "\0" in name or name.encode(errors="replace").decode() != name:
        return "the name holds a NUL character or is not valid Unicode"
    return None


def bad_name(batch: Batch) -> str | None:
    """What is wrong with the first name that cannot be stored."""
    names = [*batch.names, *batch.columns]
    together = "".join(names)
    if together.isascii() and "\0" not in together and max(map(len, names)) <= LONGEST_NAME:
        return None
    return next(filter(None, map(name_problem, names)), None)


def validate(
    batch: Batch, place: Callable[[int], str | None], now: int, max_ahead: Duration
) -> tuple[Batch, list[Rejection]]:
    """Take out the rows that are stamped in the future, or whose names cannot be stored."""
    reasons: dict[int, tuple[RejectionKind, str]] = dict.fromkeys(
        np.flatnonzero(batch.times > now + max_ahead).tolist(),
        ("future", f"stamped more than {max_ahead} ahead of the worker's clock"),
    )
    if bad_name(batch):
        of_columns = next(filter(None, map(name_problem, batch.columns)), None)
        problems = [of_columns or name_problem(name) for name in batch.names]
        for row, code in enumerate(batch.codes.tolist()):
            if problem := problems[code]:
                reasons[row] = ("refused", problem)
    if not reasons:
        return batch, []
    rejections = [_rejection(batch, row, *reasons[row], place(row)) for row in sorted(reasons)]
    kept = batch.take(np.delete(np.arange(len(batch)), list(reasons)))
    used, codes = np.unique(kept.codes, return_inverse=True)
    return replace(kept, names=[batch.names[c] for c in used.tolist()], codes=codes), rejections


def rejected_as_undated(batch: Batch) -> list[Rejection]:
    reason = "it has no time of its own, and waited at the broker"
    return [_rejection(batch, row, "late", reason, None) for row in range(len(batch))]


def rejected_by_fate(points: Points) -> list[Rejection]:
    return [
        _rejection(points.batch, row, kind, reason, None)
        for fate, (kind, reason) in _BY_FATE.items()
        for row in np.flatnonzero(points.fates == fate).tolist()
    ]


def _rejection(
    batch: Batch, row: int, kind: RejectionKind, reason: str, place: str | None
) -> Rejection:
    fields = dict(zip(batch.columns, batch.values[row].tolist(), strict=True))
    fields |= {name: column[row : row + 1].tolist()[0] for name, column in batch.tags.items()}
    if batch.event_ids is not None:
        fields["event_id"] = batch.event_ids[row : row + 1].tolist()[0]
    name, time = batch.names[batch.codes[row]], int(batch.times[row])
    payload = msgspec.json.encode(fields, enc_hook=str)
    return Rejection(kind, reason, place, name[:LONGEST_NAME], time, payload)
