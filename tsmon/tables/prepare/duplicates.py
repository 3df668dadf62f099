"""Rows that stand for the same thing: equal ones, similar ones, and ones that a model matches."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.ensemble import RandomForestClassifier

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.columns import Column, label, require_columns
from tsmon.errors import InputError
from tsmon.tables.base import Within, as_names, check_range
from tsmon.tables.prepare.rows import Rows, RowStep

_TARGET = "(target)"


def _tidy(values: pd.Series) -> pd.Series:
    """Text with no case and no spare spaces, which is empty where a value is missing."""
    codes, distinct = pd.factorize(values)
    texts = [" ".join(label(value).casefold().split()) for value in distinct]
    return pd.Series(np.array([*texts, ""], dtype=object)[codes], dtype=object)


def candidate_pairs(frame: pd.DataFrame, keys: Any, window: int) -> Ints:
    """Pairs of rows that come within `window` places when sorted by any one of the keys.

    A key is a column or a list of them. The default keys are the five most varied columns.
    """
    check_range("window", window, 2, 1000, whole=True)
    keys = frame.nunique().nlargest(5).index.tolist() if keys is None else keys
    ranks = {
        name: pd.factorize(values if values.dtype.kind in "iufmM" else _tidy(values), sort=True)[0]
        for name, values in frame.items()
    }
    overall, found = np.lexsort(list(ranks.values())[::-1]), []
    for names in map(as_names, keys if isinstance(keys, list | tuple) else [keys]):
        require_columns(frame, names)
        order = overall[np.lexsort([ranks[name][overall] for name in reversed(names)])]
        for gap in range(1, window):
            a, b = order[:-gap], order[gap:]
            found.append(np.minimum(a, b) * len(frame) + np.maximum(a, b))
    return np.array(np.divmod(pd.unique(np.concatenate(found)), len(frame)))


def similarities(frame: pd.DataFrame, pairs: Ints) -> Floats:
    """For each pair and column, 1 less the edits a character, or NaN if either value is missing.

    Numbers are compared as they are written, since a slip changes a digit, not a size.
    """
    result = np.empty((pairs.shape[1], frame.shape[1]), np.float32, order="F")
    for at, (_, values) in enumerate(frame.items()):
        texts = _tidy(values).to_numpy()
        alike = process.cpdist(*texts[pairs], scorer=OSA.normalized_similarity)
        result[:, at] = np.where((texts != "")[pairs].all(axis=0), alike, np.nan)
    return result


class _Deduplicator(RowStep):
    """Keeps each group's first row; or every row, with its group's number in the column `mark`."""

    _: KW_ONLY
    columns: Any = None
    mark: str | None = None

    def _groups(self, frame: pd.DataFrame, compared: pd.DataFrame) -> Any:
        raise NotImplementedError

    def _change(self, frame: pd.DataFrame, target: pd.Series | None) -> Rows:
        names = self.schema_.names if self.columns is None else as_names(self.columns)
        require_columns(frame, names)
        compared = frame[names]
        if target is not None and self.columns is None:
            compared = pd.concat([compared, target.rename(_TARGET)], axis=1)
        self.groups_ = as_ints(pd.factorize(self._groups(frame, compared))[0])
        if self.mark in frame.columns:
            raise InputError(f"mark names a new column, but the table has {self.mark!r} already.")
        if self.mark:
            frame[self.mark] = self.groups_ + 1
            return self._take(frame, target, np.arange(len(frame)))
        return self._take(frame, target, np.unique(self.groups_, return_index=True)[1])

    @staticmethod
    def _join(pairs: Ints, count: int) -> Any:
        links = coo_array((np.ones(pairs.shape[1], np.bool_), tuple(pairs)), (count, count))
        return connected_components(links, directed=False)[1]


class ExactDuplicates(_Deduplicator):
    """Finds rows that are equal. `fit_resample` removes them, and `groups_` numbers them.

    Args:
        columns: The columns to compare. The default is all of them, and the target.
        mark: The name of a new column for each row's group number. All rows are then kept. By
            default only the first row of each group is.

    Example:
        >>> table = pd.DataFrame({"name": ["Ann", "Bob", "Ann"]})
        >>> ExactDuplicates().fit_resample(table)[0]["name"].tolist()
        ['Ann', 'Bob']
    """

    def _groups(self, frame: pd.DataFrame, compared: pd.DataFrame) -> Any:
        return compared.groupby(list(compared), dropna=False, sort=False, observed=True).ngroup()


class SortedNeighbourhood(_Deduplicator):
    """Finds rows that are nearly equal, among those that sort near each other.

    `fit_resample` removes them, and `groups_` numbers them.

    Args:
        keys: What to sort by, once each: columns, or lists of columns. The default is the five most
            varied columns.
        window: Each row is compared with the next `window - 1` in each sorted order.
        threshold: The mean similarity, from 0 to 1, at which two rows match. A value that only one
            of them has counts as half alike.
        columns: The columns to compare. The default is all of them, and the target.
        mark: The name of a new column for each row's group number. All rows are then kept. By
            default only the first row of each group is.

    Example:
        >>> table = pd.DataFrame({"name": ["Ann Miller", "Bob Stone", "ann  miler"]})
        >>> SortedNeighbourhood().fit(table).groups_.tolist()
        [0, 1, 0]
    """

    keys: Any = None
    window: int = 5
    threshold: Annotated[float, Within(0, 1)] = 0.85

    def _groups(self, frame: pd.DataFrame, compared: pd.DataFrame) -> Any:
        pairs = candidate_pairs(compared, self.keys, self.window)
        alike, gaps = similarities(compared, pairs), compared.isna().to_numpy()
        counted = ~(gaps[pairs[0]] & gaps[pairs[1]])
        total = (np.nan_to_num(alike, nan=0.5) * counted).sum(axis=1)
        matched = (total >= (self.threshold - 1e-6) * counted.sum(axis=1)) & counted.any(axis=1)
        return self._join(pairs[:, matched], len(frame))


class LearntDuplicates(_Deduplicator):
    """Learns from some rows what duplicates look like, and finds them among the rest.

    `fit_resample` removes them, and `groups_` numbers them.

    Args:
        entity: The column that says, for some rows, who or what each is. The default is the target.
        keys: What to sort by, once each: columns, or lists of columns. The default is the five most
            varied columns.
        window: Each row is compared with the next `window - 1` in each sorted order.
        threshold: The probability above which two rows match.
        random_state: The seed of the forest that does the matching.
        columns: The columns to compare. The default is all of them, and the target.
        mark: The name of a new column for each row's group number. All rows are then kept. By
            default only the first row of each group is.

    Example:
        >>> names = ["Ann Lee", "Ann Le", "Bob Ray", "Bob Rey", "Cy Fox", "Cy Fax"]
        >>> table = pd.DataFrame({"name": names, "who": [1, 1, 2, 2, None, None]})
        >>> LearntDuplicates("who").fit(table).groups_.tolist()
        [0, 0, 1, 1, 2, 2]
    """

    entity: str | None = None
    keys: Any = None
    window: int = 5
    threshold: float = 0.5
    random_state: Any = 0

    def _groups(self, frame: pd.DataFrame, compared: pd.DataFrame) -> Any:
        if self.entity is None and _TARGET not in compared:
            raise InputError("learnt_duplicates needs entity=COLUMN, filled in for some rows.")
        require_columns(frame, [self.entity] if self.entity else [])
        names = frame[self.entity] if self.entity else compared[_TARGET]
        entities = Column.learn("", names).encode(names)
        if not np.isnan(entities).any():
            return entities
        compared = compared.drop(columns=names.name, errors="ignore")
        known = np.flatnonzero(~np.isnan(entities))
        # Each known row is also paired with the next of its entity, however they sort.
        known = known[np.argsort(entities[known], kind="stable")]
        chained = np.array([known[:-1], known[1:]])
        pairs = np.hstack([chained, candidate_pairs(compared, self.keys, self.window)])
        alike, matched = similarities(compared, pairs), entities[pairs[0]] == entities[pairs[1]]
        taught = ~np.isnan(entities[pairs]).any(axis=0)
        if matched[taught].all() or not matched.any():
            raise InputError(f"{names.name!r} must mark some rows as the same, and some as not.")
        self.matcher_ = RandomForestClassifier(50, random_state=self.random_state)
        self.matcher_.fit(alike[taught], matched[taught])
        if not taught.all():
            matched[~taught] = self.matcher_.predict_proba(alike[~taught])[:, 1] > self.threshold
        return self._join(pairs[:, matched], len(frame))
