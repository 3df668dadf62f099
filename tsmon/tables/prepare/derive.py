"""New columns from formulas, which are parsed and never run as code."""

import ast
import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from tsmon.columns import Column, Table, require_columns
from tsmon.errors import InputError, suggest
from tsmon.tables.base import TableTransformer

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FUNCTIONS: dict[str, Any] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "log10": np.log10,
    "exp": np.exp,
    "sin": np.sin,
    "cos": np.cos,
    "floor": np.floor,
    "round": np.rint,
    "min": np.minimum,
    "max": np.maximum,
}


def compute(formula: str, frame: pd.DataFrame) -> Any:
    """Arithmetic and comparisons on numeric columns. A name that is not one word is `quoted`.

    >>> compute("`a b` / max(c, 2) ** 2", pd.DataFrame({"a b": [8, 9], "c": [1, 3]})).tolist()
    [2.0, 1.0]
    """

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return float(number)
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                require_columns(frame, [name])
                return Column(name).encode(frame[name])
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                a, b = value(left), value(right)
                return np.where(np.isnan(a) | np.isnan(b), np.nan, _OPERATORS[type(op)](a, b))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                if name not in _FUNCTIONS:
                    raise InputError(f"There is no function {name!r}. {suggest(name, _FUNCTIONS)}")
                if len(arguments) == _FUNCTIONS[name].nin:
                    return _FUNCTIONS[name](*map(value, arguments))
        raise SyntaxError

    try:
        quoted = re.sub("`([^`]*)`", lambda match: repr(match[1]), formula.strip())
        with np.errstate(all="ignore"):
            result = np.broadcast_to(value(ast.parse(quoted, mode="eval").body), len(frame))
    except (SyntaxError, KeyError, RecursionError, OverflowError) as error:
        raise InputError(f"Cannot read the formula {formula[:200]!r}.") from error
    return np.where(np.isfinite(result), result, np.nan)


class Deriver(TableTransformer):
    """Adds columns worked out from formulas. What has no finite result is missing.

    Args:
        formulas: New names mapped to formulas. A formula has numeric columns, arithmetic,
            comparisons, and abs, sqrt, log, log10, exp, sin, cos, floor, round, min and max. A name
            that is not one word goes in backticks.

    Example:
        >>> table = pd.DataFrame({"width": [2, 3], "height": [4, 5]})
        >>> Deriver({"area": "width * height"}).fit_transform(table)["area"].tolist()
        [8.0, 15.0]
    """

    formulas: Mapping[str, str] | None = None

    def fit(self, X: Table, y: Any = None) -> Self:
        if not isinstance(self.formulas, Mapping):
            raise InputError('derive needs formulas, as in formulas={area: "width * height"}.')
        self._learn_schema(X)
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, formula in (self.formulas or {}).items():
            frame[str(name)] = compute(str(formula), frame)
        return frame
