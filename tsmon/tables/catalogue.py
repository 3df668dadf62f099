"""Every table method by name, for the command line, the settings, the dashboard and the docs."""

import importlib
import inspect
from functools import cache
from typing import Any

from tsmon.errors import InputError, suggest
from tsmon.tables.entry import Entry
from tsmon.tables.recipes import Recipe, parse_recipe

# Each of these packages lists its methods as ENTRIES, in a module named `entries`.
PACKAGES = ("prepare", "predict", "trees", "rules", "bayes", "cluster", "outliers", "recommend")

_ENCODINGS: dict[str, dict[str, Any]] = {
    "numbers": {},
    "gappy": {"fill": False},
    "scaled": {"scale": "zscore"},
    "unit": {"scale": "range"},
}
# Tasks that prepare a table, or wrap a classifier, and so may serve any other task.
_GENERAL = ("transform", "resample")


@cache
def _by_name() -> dict[str, Entry]:
    found = {}
    for package in PACKAGES:
        try:
            module = importlib.import_module(f"tsmon.tables.{package}.entries")
        except ModuleNotFoundError:  # TEMPORARY
            continue
        found |= {entry.name: entry for entry in module.ENTRIES}
    return found


def entries(task: str | None = None) -> list[Entry]:
    """All methods, or those that do one task."""
    return [entry for entry in _by_name().values() if task is None or task in entry.classes]


def find(name: str, task: str | None = None) -> Entry:
    entry = _by_name().get(name.replace("-", "_"))
    if entry is None:
        known = [entry.name for entry in entries(task)]
        raise InputError(f"There is no method {name!r}. {suggest(name, known)}")
    if task is not None and task not in entry.classes:
        raise InputError(
            f"{entry.name} cannot {task}: it is made to {' or '.join(entry.classes)}. "
            f"Choose from: {', '.join(other.name for other in entries(task))}."
        )
    return entry


def load_class(entry: Entry, task: str | None = None) -> Any:
    module, name = entry.classes[task or next(iter(entry.classes))].split(":")
    return getattr(importlib.import_module(module), name)


def parameters(entry: Entry, task: str | None = None) -> dict[str, Any]:
    """A method's parameters with their defaults. Whatever is random is seeded."""
    signature = inspect.signature(load_class(entry, task)).parameters
    found = {name: None if p.default is p.empty else p.default for name, p in signature.items()}
    defaults = {"random_state": 0, **entry.defaults}
    return found | {name: value for name, value in defaults.items() if name in found}


def build(method: str | Recipe, task: str | None = None, /, **settings: Any) -> Any:
    """An unfitted estimator that takes a DataFrame as it is.

    `method` is a name, or a call such as "bagging(estimator=c45, n_estimators=20)". `task`
    chooses among a method's classes; the default is its first. A library's class comes as the
    step "model" of a Pipeline, after the step "encode".

    >>> build("c45(confidence=0.1)")
    C45Classifier(confidence=0.1)
    """
    recipe = parse_recipe(method) if isinstance(method, str) else method
    entry = find(recipe.name, task)
    task = task or next(iter(entry.classes))
    known = parameters(entry, task)
    given = recipe.settings | settings
    for name, value in given.items():
        if name not in known:
            raise InputError(f"{entry.name} has no setting {name!r}. {suggest(name, known)}")
        if isinstance(value, Recipe) and name not in entry.members:
            raise InputError(f"{name} of {entry.name} takes a value, not a method.")
    chosen = {name: known[name] for name in ("random_state", *entry.defaults) if name in known}
    chosen |= given
    for name in entry.members:
        if chosen.get(name) is not None:
            chosen[name] = _member(chosen[name], task, encoded=entry.needs != "table")
    return _with_encoder(load_class(entry, task)(**chosen), entry.needs)


def _member(method: Any, task: str, encoded: bool) -> Any:
    """A method inside another. Given numbers already, it needs no encoder unless it scales."""
    if isinstance(method, list | tuple):
        return [(f"m{at}", _member(one, task, encoded)) for at, one in enumerate(method, 1)]
    if not isinstance(method, str | Recipe):
        return method
    recipe = parse_recipe(method) if isinstance(method, str) else method
    inner_task = None if task in _GENERAL else "regress" if task == "regress" else "classify"
    estimator = build(recipe, inner_task)
    return estimator[-1] if encoded and find(recipe.name).needs != "table" else estimator


def _with_encoder(estimator: Any, needs: str) -> Any:
    if needs == "table":
        return estimator
    from sklearn.pipeline import Pipeline

    from tsmon.tables.encoder import TableEncoder

    return Pipeline([("encode", TableEncoder(**_ENCODINGS[needs])), ("model", estimator)])
