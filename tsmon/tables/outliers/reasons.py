"""Which columns make a row odd, for any method that can score a row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Floats
from tsmon.columns import Column, Schema, label
from tsmon.proximity.distances import blocks
from tsmon.tables.cluster.centres import typical_row
from tsmon.tables.cluster.point_tree import PointTree
from tsmon.tables.outliers.space import Space

_SIMILAR_ROWS = 9
_SUSPECTS = 8
_MOST_NAMED, _LEAST_SHARE = 3, 0.15


def blame(
    schema: Schema, usual: Floats, rows: Floats, score: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Each column's share of each row's oddness, and the twin that the row was compared with.

    A twin is the typical one of the nearest usual rows. A cell is blamed for how far the score
    falls when it takes the twin's value, and for how far the twin's rises when it takes the cell's.
    """
    space = Space(schema, usual, "robust")
    tree = PointTree(space.points(usual))
    shares, twins = np.zeros(rows.shape), np.empty(rows.shape)
    for block in blocks(np.arange(len(rows)), _SUSPECTS * len(space.sources)):
        odd = rows[block]
        points = space.points(odd)
        # A wild cell must not decide which rows are similar.
        within = np.clip(points, *tree.boxes[1])
        similar = usual[tree.nearest(within, min(_SIMILAR_ROWS, len(usual)))[1]]
        twin = twins[block] = typical_row(similar, schema.nominal)
        starts = np.flatnonzero(np.diff(space.sources, prepend=-1))
        gaps = np.add.reduceat((points - space.points(twin)) ** 2, starts, axis=1)
        gaps[np.isnan(odd)] = 0
        shares[block] = _shares(odd, np.where(np.isnan(odd), np.nan, twin), gaps, score)
    return shares, twins


def _shares(odd: Floats, twin: Floats, gaps: Floats, score: Callable[[Floats], Floats]) -> Floats:
    suspects = np.argsort(-gaps, axis=1)[:, :_SUSPECTS]
    swapped = suspects[:, :, None] == np.arange(odd.shape[1])
    mended = np.where(swapped, twin[:, None], odd[:, None]).reshape(-1, odd.shape[1])
    spoilt = np.where(swapped, odd[:, None], twin[:, None]).reshape(-1, odd.shape[1])
    falls = score(odd)[:, None] - score(mended).reshape(suspects.shape)
    rises = score(spoilt).reshape(suspects.shape) - score(twin)[:, None]
    effects = np.zeros(odd.shape)
    np.put_along_axis(effects, suspects, np.maximum(falls, 0) + np.maximum(rises, 0), axis=1)
    effects = np.where(effects.any(axis=1, keepdims=True), effects, gaps)
    totals = effects.sum(axis=1, keepdims=True)
    return np.asarray(effects / np.where(totals > 0, totals, 1))


def sentences(schema: Schema, frame: pd.DataFrame, shares: Floats, twins: Floats) -> list[str]:
    found = []
    for cells, share, twin in zip(frame.itertuples(index=False), shares, twins, strict=True):
        leading = np.argsort(-share, kind="stable")[:_MOST_NAMED]
        named = [at for at in leading if share[at] > 0 and share[at] >= _LEAST_SHARE * share.max()]
        found.append("; ".join(_clause(schema.columns[at], cells[at], twin[at]) for at in named))
    return found


def _clause(column: Column, cell: Any, usual: float) -> str:
    if np.isnan(usual):
        return f"{column.name} is {label(cell)} (similar rows: empty)"
    if not column.is_numeric:
        words = label(cell), column.categories[int(usual)]
    elif isinstance(cell, pd.Timestamp):
        words = cell.isoformat(), pd.Timestamp(round(usual), unit="s", tz="UTC").isoformat()
    elif isinstance(cell, pd.Timedelta):
        words = str(cell), str(pd.Timedelta(seconds=usual))
    else:
        words = _told_apart(float(cell), usual)
    return f"{column.name} is {words[0]} (similar rows: {words[1]})"


def _told_apart(value: float, usual: float) -> tuple[str, str]:
    """
    >>> _told_apart(1_000_070.25, 1_000_020.5), _told_apart(2 / 3, 0.1)
    (('1000070', '1000020'), ('0.6667', '0.1'))
    """
    size = max(abs(value), abs(usual))
    shared = int(np.log10(size / abs(value - usual))) if value != usual else 0
    digits = max(4, shared + 3, int(np.log10(size)) + 1 if 1 < size < 1e15 else 0)
    return f"{value:.{digits}g}", f"{usual:.{digits}g}"
