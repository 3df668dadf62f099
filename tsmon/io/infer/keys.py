"""Which columns tell one series from another. Two series read as one is the fault to avoid."""

from collections.abc import Sequence

import numpy as np

from tsmon.arrays import Ints
from tsmon.io import naming, vocabulary
from tsmon.io.cells.arrow import as_text
from tsmon.io.infer.columns import ColumnSample, Kind


def find_key(columns: Sequence[ColumnSample], times: Ints | None, events: bool) -> tuple[str, ...]:
    """`columns` are those with no other role yet. `events` may share a key and a time."""
    texts = [each for each in columns if each.kind is Kind.TEXT and not is_remark(each)]
    numbers = [each for each in columns if each.kind is Kind.NUMBER]
    able = [each for each in columns if each.kind is Kind.TEXT or each.is_whole]
    able = [each for each in able if times is not None or _repeats(each)]
    whole = [each.name for each in able if each.is_whole]
    named = naming.key_fields({each.name for each in able} - {*whole}, [each.name for each in able])
    named = named or naming.numbered_key(whole, len(numbers))
    chosen = [each for each in able if each.name in named]
    if not chosen:
        chosen = [each for each in columns if _is_repeated_id(each)][:1]
    if times is not None and len(times) and not (events and chosen):
        labels = [each for each in numbers if each.is_whole and not _is_value(each)]
        readings = [each for each in numbers if each not in chosen]
        candidates = [each for each in (*texts, *labels[: len(readings) - 1]) if each not in chosen]
        chosen += _parting_equal_times(candidates, chosen, times)
        if not chosen and numbers:
            texts = [each for each in texts if not vocabulary.names_label(each.name)]
            chosen = [each for each in texts if _parts_series(each, numbers, times)][:1]
    return tuple(each.name for each in columns if each in chosen)


def is_remark(each: ColumnSample) -> bool:
    """Whether text describes a reading, as a unit or a status does."""
    if vocabulary.names_remark(each.name):
        return True
    spellings = as_text(each.cells[:1000]).drop_null().unique().to_pylist()
    return bool(spellings) and all(
        word.strip().lower() in vocabulary.STATUS_WORDS for word in spellings
    )


def is_id(each: ColumnSample) -> bool:
    return vocabulary.names_id(each.name) and (each.kind is Kind.TEXT or each.is_whole)


def _is_value(each: ColumnSample) -> bool:
    return "value" in vocabulary.leaf_words(each.name)


def _repeats(each: ColumnSample) -> bool:
    return 2 * each.distinct <= len(each.cells)


def _is_repeated_id(each: ColumnSample) -> bool:
    return is_id(each) and _repeats(each) and 2 * each.cells.null_count < len(each.cells)


def _combined(columns: Sequence[ColumnSample], codes: Ints) -> Ints:
    for each in columns:
        codes = np.unique(codes * each.distinct + each.codes, return_inverse=True)[1]
    return codes


def _parting_equal_times(
    candidates: Sequence[ColumnSample], chosen: Sequence[ColumnSample], times: Ints
) -> list[ColumnSample]:
    """The columns that tell apart rows with one key and time."""
    if not candidates:
        return []
    found: list[ColumnSample] = []
    rows = _combined(chosen, np.unique(times, return_inverse=True)[1])
    for each in candidates:
        if (before := rows.max() + 1) == len(rows):
            break
        if not _repeats(each):
            continue
        after = (parted := _combined([each], rows)).max() + 1
        # Numbers are labels only if they form a grid, with nearly each of them at each time.
        grid = before > 2 and after >= 0.8 * before * each.distinct
        if after > 1.1 * before and (each.kind is Kind.TEXT or grid):
            found, rows = [*found, each], parted
    return found


def _parts_series(each: ColumnSample, numbers: Sequence[ColumnSample], times: Ints) -> bool:
    """Whether series follow one another, or take turns, at times that differ."""
    changes = np.diff(each.codes) != 0
    if not _repeats(each) or not changes.any():
        return False
    steps = np.sign(np.diff(times))
    against = steps == -np.sign(steps.sum())
    if against[changes].mean() > 0.5 and against[~changes].sum() <= 0.1 * len(times):
        return True
    if changes.mean() < 0.2:
        return False
    grouped = np.argsort(each.codes, kind="stable")
    return len(numbers) == 1 or any(
        np.nansum(np.abs(np.diff(column.values[grouped])))
        < 0.5 * np.nansum(np.abs(np.diff(column.values)))
        for column in numbers[:8]
    )
