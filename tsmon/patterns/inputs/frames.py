"""Baskets and sequences from DataFrames."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints
from tsmon.columns import Column, as_frame, label, require_columns
from tsmon.patterns.events import event_log
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.inputs.item_cells import column_baskets, item_columns, list_baskets, list_column
from tsmon.patterns.limits import at_least
from tsmon.patterns.sequences.mining import Sequences


def table_baskets(table: Any, bins: int = 4) -> Baskets:
    """Turn each row of a table into a basket.

    A column of Booleans, or of 0 and 1, is one item. Any other gives items such as `sky=rain` or
    `heat=[12, 18)`. An empty cell gives none.

    Args:
        table: A DataFrame, or anything that makes one.
        bins: How many ranges a numeric column is cut into, with about as many rows in each.

    Returns:
        A basket for each row.

    Example:
        >>> list(table_baskets(pd.DataFrame({"tea": [1, 0], "sky": ["sun", "rain"]})))
        [['tea', 'sky=sun'], ['sky=rain']]
    """
    bins = at_least(1, bins, "bins")
    frame = pd.DataFrame(table)
    names = frame.columns.tolist()
    owners, codes = [], []
    known: dict[Hashable, int] = {}
    for name, (_, values) in zip(names, as_frame(frame).items(), strict=True):
        places, items = _column_items(name, values, bins)
        numbers = np.array([known.setdefault(item, len(known)) for item in items], np.int64)
        owners.append(np.flatnonzero(places >= 0))
        codes.append(numbers[places[owners[-1]]])
    return Baskets.from_pairs(np.concatenate(owners), np.concatenate(codes), [*known], len(frame))


def row_baskets(table: Any) -> Baskets:
    """A basket for each row: of its item columns, its list, or else as in `table_baskets`."""
    if isinstance(table, pd.DataFrame) and any(kind.kind == "O" for kind in table.dtypes):
        frame = as_frame(table)
        if names := item_columns(frame):
            return column_baskets(frame[names])
        if name := list_column(frame):
            return list_baskets(frame[name])
    return table_baskets(table)


def long_baskets(table: pd.DataFrame, basket: str | list[str], item: str) -> Baskets:
    """Gather baskets from a table with a row for each item of each basket.

    Args:
        table: The rows. One that lacks its basket or its item is left out.
        basket: The column, or columns, that tell the baskets apart.
        item: The column that names the item.

    Returns:
        The baskets, in the order of their first rows.

    Example:
        >>> sales = pd.DataFrame({"order": [1, 1, 2], "product": ["tea", "jam", "tea"]})
        >>> list(long_baskets(sales, "order", "product"))
        [['tea', 'jam'], ['tea']]
    """
    owners = group_numbers(table, basket)
    require_columns(table, [item])
    codes, items = pd.factorize(item_column(table[item]))
    known = (owners >= 0) & (codes >= 0)
    return Baskets.from_pairs(owners[known], codes[known], items.tolist(), owners.max() + 1)


def long_sequences(
    table: pd.DataFrame, sequence: str | list[str], item: str, time: str | None = None
) -> Sequences:
    """Gather sequences from a table with a row for each event.

    Args:
        table: The rows.
        sequence: The column, or columns, that tell the sequences apart.
        item: The column that names the event.
        time: The column of times. Events at one time make one step. If None, each row is a step, in
            the table's order.

    Returns:
        The sequences, for `frequent_sequences`.

    Example:
        >>> visits = pd.DataFrame({"user": [1, 1, 2], "page": ["home", "cart", "home"]})
        >>> len(long_sequences(visits, "user", "page"))
        2
    """
    owners = group_numbers(table, sequence)
    require_columns(table, [item] if time is None else [item, time])
    times = table.groupby(owners).cumcount() if time is None else table[time]
    log = event_log(item_column(table[item]), times, np.where(owners < 0, np.nan, owners))
    return Sequences(log, int(owners.max()) + 1)


def group_numbers(table: pd.DataFrame, columns: str | list[str]) -> Ints:
    """A number for each row, shared by rows that agree in these columns; -1 where one is empty."""
    names = [columns] if isinstance(columns, str) else columns
    as_frame(table)
    require_columns(table, names)
    return np.asarray(table.groupby(names, sort=False).ngroup().fillna(-1), np.int64)


def item_column(values: pd.Series) -> pd.Series:
    """One empty cell turns a column's 3 into 3.0, which is still the item 3."""
    return values.convert_dtypes() if values.dtype.kind == "f" else values


def _column_items(name: Hashable, values: pd.Series, bins: int) -> tuple[Ints, list[Hashable]]:
    """The column's items, and which one each row holds, or -1."""
    column = Column.learn(str(name), values)
    numbers = column.encode(values)
    missing = np.isnan(numbers)
    distinct = np.unique(numbers[~missing])
    if column.is_numeric and set(distinct[:3]) <= {0, 1}:
        return np.where(numbers == 1, 0, -1), [name]
    if column.categories and set(column.categories) <= {"False", "True"}:
        present = column.categories.index("True") if "True" in column.categories else -1
        return np.where(numbers == present, 0, -1), [name]
    places: Any
    if not column.is_numeric:
        places, words = numbers, column.categories
    elif len(distinct) <= bins:
        places, words = np.searchsorted(distinct, numbers), _written(distinct, values)
    else:
        shares = np.arange(1, bins) / bins
        cuts = np.quantile(numbers[~missing], shares, method="higher")
        # Where most rows hold the lowest value, as with many zeros, it gets a range of its own.
        lows = np.unique([distinct[0], *np.maximum(cuts, distinct[1])])
        places = np.searchsorted(lows, numbers, side="right") - 1
        *edges, top = _written(np.append(lows, distinct[-1]), values)
        words = [f"[{low}, {high})" for low, high in pairwise(edges)] + [f"[{edges[-1]}, {top}]"]
    return np.where(missing, -1, places).astype(np.int64), [f"{name}={word}" for word in words]


def _written(numbers: Floats, column: pd.Series) -> list[str]:
    if column.dtype.kind == "M":
        return [moment.isoformat() for moment in pd.to_datetime(numbers, unit="s", utc=True)]
    return [label(number) for number in numbers.tolist()]
