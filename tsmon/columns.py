"""A table's columns, and its form as one float matrix: categories as codes, missing as NaN."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array

from tsmon.arrays import Bools, Floats, Ints
from tsmon.errors import InputError, suggest
from tsmon.io.column_format import MISSING_WORDS, ColumnFormat, conformed, formats_of

# A DataFrame, or anything that scikit-learn takes as a 2-D array.
Table = Any
# What pandas calls a column of objects that are all numbers.
NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def as_frame(table: Table) -> pd.DataFrame:
    """The table with text for column names. An array's columns are x0, x1 and so on."""
    if not isinstance(table, pd.DataFrame):
        if isinstance(table, list):
            table = np.array(table, dtype=object)  # or one text cell would turn numbers to text
        array = check_array(table, dtype=None, ensure_all_finite=False)
        names = [f"x{index}" for index in range(array.shape[1])]
        return pd.DataFrame(array, columns=names, copy=False).infer_objects()
    if 0 in table.shape:
        raise InputError(f"The table has no {'columns' if len(table) else 'rows'}.")
    if not all(isinstance(name, str) for name in table.columns.tolist()):
        table = table.rename(columns=str)
    if not table.columns.is_unique:
        raise InputError(f"Two columns are named {Counter(table.columns).most_common(1)[0][0]!r}.")
    return table


def require_columns(frame: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if name not in frame.columns:
            raise InputError(f"The table has no column {name!r}. {suggest(name, frame.columns)}")


def label(value: object) -> str:
    """A category's text. One empty cell turns a column's 3 into 3.0, which is still "3"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def time_text(seconds: float) -> str:
    """A timed number as a date, with its time of day in UTC if it has one.

    >>> time_text(86400), time_text(90000.5)
    ('1970-01-02', '1970-01-02T01:00:00.500Z')
    """
    moment = np.datetime64(round(seconds * 1000), "ms")
    text = str(np.datetime_as_string(moment, "auto"))
    return f"{text}Z" if "T" in text else text


def with_kinds(
    frame: pd.DataFrame, nominal: list[str], ordinal: Mapping[str, list[str]]
) -> pd.DataFrame:
    """Make some columns nominal, and others ordinal. No order given means the column's own."""
    require_columns(frame, [*nominal, *ordinal])
    frame = frame.copy(deep=False)
    for name in (*nominal, *ordinal):
        categories = ordinal.get(name) or [label(value) for value in _factorize(frame[name])[1]]
        if len(set(categories)) < len(categories):
            raise InputError(f"The order of {name!r} lists a category twice.")
        column = Column(name, "ordinal" if name in ordinal else "nominal", categories)
        codes = column.encode(frame[name])
        if len(unlisted := frame[name][np.isnan(codes)].dropna()):
            raise InputError(f"The order of {name!r} does not list {label(unlisted.iloc[0])!r}.")
        frame[name] = column.decode(codes)
    return frame


def _meaning(text: str) -> object:
    """What a file reader may have made of a category: TRUE becomes True, and 007 becomes 7."""
    if text.lower() in ("true", "false"):
        return text.lower()
    try:
        number = Decimal(text)  # a float would take two long ids for one
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def _factorize(values: pd.Series) -> tuple[Any, list[Any]]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes, list(values.array.categories)
    if values.dtype == object and types.infer_dtype(values) != "string":
        values = values.map(label, na_action="ignore")
    codes, distinct = pd.factorize(values, sort=True)
    return codes, list(distinct)


def _is_numeric(values: pd.Series) -> bool:
    if values.dtype == object:
        return types.infer_dtype(values) in NUMBER_TYPES
    return values.dtype.kind in "iufmM"


def _plain_columns(frame: pd.DataFrame) -> Bools:
    """Those of NumPy's own numbers. Taking each out as a Series would slow a wide table down."""
    return np.array([isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in frame.dtypes])


@dataclass
class Column:
    """One column. `kind` is numeric, nominal or ordinal; `timed` numbers are in seconds."""

    name: str
    kind: str = "numeric"
    categories: list[str] = field(default_factory=list)
    timed: bool = False

    @classmethod
    def learn(cls, name: str, values: pd.Series) -> Self:
        if _is_numeric(values):
            return cls(name, timed=values.dtype.kind == "M")
        ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
        categories = [label(value) for value in _factorize(values)[1]]
        return cls(name, "ordinal" if ordered else "nominal", categories)

    @property
    def is_numeric(self) -> bool:
        return self.kind == "numeric"

    @property
    def has_order(self) -> bool:
        return self.kind != "nominal" or len(self.categories) <= 2

    def encode(self, values: pd.Series) -> Floats:
        """Numbers, or category codes. Missing, infinite and unseen values are NaN."""
        if self.is_numeric:
            numbers = self._numbers(values)
            infinite = np.isinf(numbers)
            return np.where(infinite, np.nan, numbers) if infinite.any() else numbers
        codes, distinct = _factorize(values)
        found = self.codes_of([label(value) for value in distinct])
        return np.asarray(np.array([*found, np.nan]).take(codes))

    def codes_of(self, texts: list[str]) -> list[float]:
        """Each text's category, or NaN."""
        exact = {text: code for code, text in enumerate(self.categories)}
        if all(text in exact for text in texts):
            return [exact[text] for text in texts]
        loose = {_meaning(text): code for text, code in exact.items()}
        return [exact.get(text, loose.get(_meaning(text), np.nan)) for text in texts]

    def decode(self, encoded: Floats) -> Any:
        if self.is_numeric:
            return encoded
        codes = np.nan_to_num(encoded, nan=-1).astype(np.int64)
        return pd.Categorical.from_codes(codes, self.categories, ordered=self.kind == "ordinal")

    def _numbers(self, values: pd.Series) -> Floats:
        if values.dtype.kind == "M":
            values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
        if values.dtype.kind == "m":
            values = values.dt.total_seconds()
        if values.dtype.kind not in "iufb":
            numbers = pd.to_numeric(values.astype(object), errors="coerce")
            if len(wrong := np.flatnonzero(numbers.isna() & values.notna())):
                raise InputError(
                    f"Column {self.name!r} should hold numbers, "
                    f"but row {wrong[0] + 1} has {str(values.iloc[wrong[0]])[:60]!r}."
                )
            values = numbers
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan))


def _likely_format(column: Column) -> ColumnFormat:
    """For a column whose file, if it had one, left no record of how it was read."""
    wordy = any(isinstance(_meaning(text), str) for text in column.categories)
    missing = tuple(word for word in MISSING_WORDS if word not in column.categories)
    return ColumnFormat("text" if wordy else "readings", missing=missing)


@dataclass
class Schema:
    """The columns that a model was fitted on. Later DataFrames are matched to them by name.

    >>> table = pd.DataFrame({"sky": ["sun", "rain", None], "heat": [30, 12, 18]})
    >>> Schema.learn(table).encode(table).tolist()
    [[1.0, 30.0], [0.0, 12.0], [nan, 18.0]]
    """

    columns: list[Column]
    by_name: bool = True
    file_formats: str = "{}"  # as JSON, how each column was read if the table came from a file

    @classmethod
    def learn(cls, table: Table) -> Self:
        frame = as_frame(table)
        columns = [
            Column(name) if is_plain else Column.learn(name, frame[name])
            for name, is_plain in zip(frame.columns.tolist(), _plain_columns(frame), strict=True)
        ]
        formats = {name: used.for_model() for name, used in formats_of(frame).items()}
        return cls(columns, isinstance(table, pd.DataFrame), msgspec.json.encode(formats).decode())

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        """How to read a file of new rows."""
        found = msgspec.json.decode(self.file_formats, type=dict[str, ColumnFormat])
        return found | {c.name: _likely_format(c) for c in self.columns if c.name not in found}

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def sizes(self) -> Ints:
        """Each column's number of categories, which is 0 for a numeric one."""
        return np.array([len(column.categories) for column in self.columns], dtype=np.int64)

    @property
    def numeric(self) -> Bools:
        return np.array([column.is_numeric for column in self.columns], dtype=np.bool_)

    @property
    def nominal(self) -> Bools:
        """Which columns have categories with no order."""
        return np.array([column.kind == "nominal" for column in self.columns], dtype=np.bool_)

    def select(self, table: Table, owner: str = "the model") -> pd.DataFrame:
        """These columns of the table, in this order. An array's are taken by position."""
        frame, names = as_frame(table), self.names
        if self.by_name and isinstance(table, pd.DataFrame):
            if frame.columns.tolist() != names:
                require_columns(frame, names)
                frame = frame[names]
            alike = frame.attrs.get("formats") in (None, self.file_formats)
            return frame if alike else conformed(frame, self.formats)
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {frame.shape[1]} features, "
                f"but {owner} is expecting {len(names)} features as input."
            )
        return frame.set_axis(names, axis=1)

    def encode(self, table: Table, owner: str = "the model") -> Floats:
        """A new rows-by-columns matrix, stored column by column, so that `.T` suits a kernel."""
        frame = self.select(table, owner)
        matrix = np.empty(frame.shape, order="F")
        plain = _plain_columns(frame) & self.numeric
        # Neighbouring plain columns are copied together.
        for start, stop in np.flatnonzero(np.diff(np.r_[0, plain, 0])).reshape(-1, 2).tolist():
            part = matrix[:, start:stop]
            part[:] = frame.iloc[:, start:stop].to_numpy(np.float64)
            part[np.isinf(part)] = np.nan
        for index in np.flatnonzero(~plain).tolist():
            matrix[:, index] = self.columns[index].encode(frame[self.columns[index].name])
        return matrix

    def decode(self, matrix: Floats, index: Any = None) -> pd.DataFrame:
        if self.numeric.all():
            return pd.DataFrame(matrix, index, self.names, copy=True)
        columns = {c.name: c.decode(matrix[:, at]) for at, c in enumerate(self.columns)}
        return pd.DataFrame(columns, index=index)

    def count_unseen(self, table: Table) -> dict[str, int]:
        """For each column that has any, how many cells hold a category that it never had."""
        frame = self.select(table)
        counts = {
            c.name: int((np.isnan(c.encode(frame[c.name])) & frame[c.name].notna()).sum())
            for c in self.columns
            if not c.is_numeric
        }
        return {name: count for name, count in counts.items() if count}
