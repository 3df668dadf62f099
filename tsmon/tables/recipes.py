"""Methods written as text, such as "bagging(estimator=c45(min_leaf=5), n_estimators=20)".

The text is parsed, never run.
"""

import ast
import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tsmon.errors import InputError

MAX_LENGTH = 10_000
_WORDS = {"true": True, "false": False, "none": None}
# A column may well be named "class", which Python's parser would not take as a word.
_RESERVED = set(keyword.kwlist) - {"True", "False", "None"}
_TEXT_OR_WORD = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w+""")


@dataclass(frozen=True)
class Recipe:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{self.name}({settings})" if settings else self.name


def parse_recipe(text: str) -> Recipe:
    """
    >>> parse_recipe("knn(n_neighbors=3, weights=distance)").settings
    {'n_neighbors': 3, 'weights': 'distance'}
    """
    name, bracket, rest = text.strip().partition("(")
    if not bracket:
        return Recipe(name)
    try:
        recipe = _parse(f"{name.replace('-', '_')}({rest}")
    except ValueError:
        recipe = None
    if not isinstance(recipe, Recipe):
        raise InputError(
            f"Cannot read the method {text[:200]!r}. Write it like knn(n_neighbors=3), "
            "with quotes around text that is not one word."
        )
    return recipe


def as_recipe(method: str | Recipe) -> Recipe:
    return parse_recipe(method) if isinstance(method, str) else method


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Settings from NAME=VALUE texts. A value that is no number, list or method is text."""
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals or not re.fullmatch(r"[\w-]+", name.strip()):
            raise InputError(f"A setting is written NAME=VALUE, not {assignment[:200]!r}.")
        try:
            value = _parse(text.strip())
        except ValueError:
            value = text
        settings[name.strip().replace("-", "_")] = value
    return settings


def _parse(text: str) -> Any:
    if len(text) > MAX_LENGTH:
        raise ValueError("too long")
    text = _TEXT_OR_WORD.sub(lambda m: repr(m[0]) if m[0] in _RESERVED else m[0], text)
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError(text) from error


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(id=word):
            return _WORDS.get(word, word)
        case ast.Call(func=ast.Name(id=name), args=[], keywords=keywords):
            return Recipe(name, {str(word.arg): _value(word.value) for word in keywords})
        case ast.List(elts=items) | ast.Tuple(elts=items):
            values = [_value(item) for item in items]
            return values if isinstance(node, ast.List) else tuple(values)
        case ast.Dict(keys=keys, values=items):
            return {_value(key): _value(item) for key, item in zip(keys, items, strict=True)}
        case None:
            raise ValueError("** is not a value")
    return ast.literal_eval(node)
