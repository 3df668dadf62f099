"""What a table holds: each column on its own, pairs of columns, and the rows as a whole."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, as_ints
from tsmon.columns import Column, Schema, Table, as_frame, require_columns
from tsmon.proximity.distances import sample
from tsmon.proximity.votes import bad_occurrences, occurrences
from tsmon.tables.association import associate
from tsmon.tables.distances import TableDistance
from tsmon.tables.predict.neighbours import nearest_rows
from tsmon.tables.prepare.cuts import information
from tsmon.tables.prepare.monotone import dominance

# Hubness and monotonicity compare every pair of rows, so they take a sample.
SAMPLE_ROWS = 2000
PAIRED_COLUMNS = 40
_NEIGHBOURS = 10
_QUANTILES = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}


@dataclass
class Profile:
    """`columns` has a row a column, and `numbers` one for each numeric column. `pairs` holds tests
    of dependence, strongest first. `counts` holds each column's histogram or commonest values.
    """

    facts: dict[str, Any]
    columns: pd.DataFrame
    numbers: pd.DataFrame
    pairs: pd.DataFrame
    counts: dict[str, pd.Series]


def profile(table: Table, target: str | None = None) -> Profile:
    """Describe a table: each column on its own, pairs of columns, and the rows as a whole.

    Args:
        table: The table.
        target: A column to test each of the others against. It also adds the share of neighbours
            that are of another class and, if it has an order, violations of monotonicity.

    Returns:
        `facts` about the whole table; the DataFrames `columns`, `numbers` (centres and spreads) and
        `pairs` (tests of dependence, strongest first); and `counts`, each column's histogram or
        commonest values.

    Example:
        >>> table = pd.DataFrame({"sky": ["sun", "rain", None, "sun"], "heat": [3, 1, 2, 4]})
        >>> profile(table).columns[["type", "missing"]].to_numpy().tolist()
        [['binary', 1], ['numeric', 0]]
    """
    frame = as_frame(table)
    require_columns(frame, [target] if target else [])
    schema = Schema.learn(frame)
    matrix, columns, numbers, counts = schema.encode(frame), [], [], {}
    for column, values in zip(schema.columns, matrix.T, strict=True):
        known, is_time = values[~np.isnan(values)], frame[column.name].dtype.kind == "M"
        columns.append(_overview(column, known, len(values), is_time))
        if len(known):
            counts[column.name] = _counts(column, known, is_time)
            if column.is_numeric and not is_time:
                numbers.append({"column": column.name} | _moments(known))
    facts = {
        "rows": len(frame),
        "columns": frame.shape[1],
        "missing cells": int(np.isnan(matrix).sum()),
        "repeated rows": int(
            pd.util.hash_pandas_object(pd.DataFrame(matrix), index=False).duplicated().sum()
        ),
    }
    facts |= _row_facts(schema, matrix[sample(len(matrix), SAMPLE_ROWS, seed=0)], target)
    pairs = _pairs(schema, matrix, target)
    return Profile(facts, pd.DataFrame(columns), pd.DataFrame(numbers), pairs, counts)


def _text(column: Column, value: float, is_time: bool) -> str:
    if is_time:
        return str(pd.Timestamp(value, unit="s").round("ms").isoformat()) + "Z"
    return f"{value:.12g}" if column.is_numeric else column.categories[int(value)]


def _overview(column: Column, known: Floats, rows: int, is_time: bool) -> dict[str, Any]:
    distinct, counts = np.unique(known, return_counts=True)
    kind = "time" if is_time else "binary" if len(distinct) == 2 else column.kind
    found = {"column": column.name, "type": kind, "missing": rows - len(known)}
    found |= {"distinct": len(distinct), "entropy": np.nan, "mode": "", "median": ""}
    if len(known):
        found["entropy"] = float(information(counts)) / len(known)
        found["mode"] = _text(column, distinct[counts.argmax()], is_time)
        if column.kind != "nominal":
            middle = np.quantile(known, 0.5, method="linear" if column.is_numeric else "lower")
            found["median"] = _text(column, middle, is_time)
    return found


def _moments(known: Floats) -> dict[str, float]:
    values, mean = pd.Series(known), float(known.mean())
    quantiles = np.quantile(known, list(_QUANTILES.values()))
    # pandas takes the shape of a column of very small numbers to be flat.
    scaled = (values - mean) / (np.ptp(known) or np.nan)
    return {
        "mean": mean,
        "deviation": values.std(),
        "mean deviation": float(np.abs(known - mean).mean()),
        **dict(zip(_QUANTILES, quantiles, strict=True)),
        "skewness": scaled.skew(),
        "kurtosis": scaled.kurt(),
    }


def _counts(column: Column, known: Floats, is_time: bool) -> pd.Series:
    if not column.is_numeric:
        counts = pd.Series(
            np.bincount(as_ints(known), minlength=len(column.categories)), column.categories
        )
        return counts if len(counts) <= 20 else counts.nlargest(20)
    if len(counts := pd.Series(known).value_counts(sort=False)) > 30:
        bins: Any = 30
        if (known == known.round()).all():  # equal runs of whole numbers, or the bars form a comb
            bins = np.arange(31) * np.ceil((np.ptp(known) + 1) / 30) - 0.5
        heights, edges = np.histogram(known - known.min(), bins)
        counts = pd.Series(heights, known.min() + (edges[1:] + edges[:-1]) / 2)
    return counts.set_axis(pd.to_datetime(counts.index, unit="s")) if is_time else counts


def _pairs(schema: Schema, matrix: Floats, target: str | None) -> pd.DataFrame:
    names, numeric = schema.names, schema.numeric
    pairs = [p for p in combinations(names[:PAIRED_COLUMNS], 2) if target not in p]
    pairs += [(name, target) for name in names if target and name != target]
    sides = {name: (matrix[:, at], numeric[at]) for at, name in enumerate(names)}
    rows = [(a, b, *associate(*sides[a], *sides[b])) for a, b in pairs]
    table = pd.DataFrame(rows, columns=["column", "with", "test", "statistic", "p", "strength"])
    return table.sort_values(["p", "strength"], ascending=[True, False], ignore_index=True)


def _row_facts(schema: Schema, matrix: Floats, target: str | None) -> dict[str, Any]:
    others = [at for at, name in enumerate(schema.names) if name != target]
    inputs = Schema([schema.columns[at] for at in others])
    facts: dict[str, Any] = {}
    if target:
        column, ranks = schema.columns[at := schema.names.index(target)], matrix[:, at]
        matrix, ranks = matrix[~np.isnan(ranks)], ranks[~np.isnan(ranks)]
    if not others or len(matrix) < 3:
        return facts
    matrix, k = matrix[:, others], min(_NEIGHBOURS, (len(matrix) - 1) // 2)
    neighbours = nearest_rows(TableDistance().fit(inputs.decode(matrix)), k)[0]
    facts["hubness"] = float(pd.Series(occurrences(neighbours)).skew())
    if not target:
        return facts
    if not column.is_numeric:
        bad = bad_occurrences(neighbours, as_ints(ranks))
        facts["neighbours of another class"] = float(bad.sum() / neighbours.size)
    if column.has_order and any(other.has_order for other in inputs.columns):
        below = dominance(inputs, matrix, ranks)
        facts["comparable pairs"] = int((np.triu(below | below.T, 1)).sum())
        facts["pairs that break monotonicity"] = int((below & (ranks[:, None] > ranks)).sum())
    return facts
