"""Every table method by name, for the command line, the settings, the dashboard and the docs."""

import importlib
import inspect
from functools import cache, partial
from typing import Any

from tsmon.errors import InputError, suggest
from tsmon.tables.entry import Entry
from tsmon.tables.recipes import Recipe, as_recipe

# Each of these packages lists its methods as ENTRIES, in a module named `entries`.
PACKAGES = (
    "prepare",
    "predict",
    "trees",
    "rules",
    "bayes",
    "cluster",
    "outliers",
    "recommend",
    "miners",
)

_ENCODINGS: dict[str, dict[str, Any]] = {
    "numbers": {},
    "gappy": {"fill": False, "nominal": "ranks"},
    "categories": {"fill": False, "nominal": "native"},
    "scaled": {"scale": "zscore"},
    "unit": {"scale": "range"},
}
# The method for each task when none is named. Each gives a model that can be read.
USUAL = {"classify": "c45", "regress": "m5", "multilabel": "c45"}
# The methods that a comparison takes when none are named.
_CLASSIFIERS = ["zero_r", "one_r", "naive_bayes", "c45", "logistic", "random_forest"]
PANEL = {
    "classify": _CLASSIFIERS,
    "multilabel": _CLASSIFIERS,
    "regress": ["zero_r", "linear", "cart", "m5", "random_forest", "gradient_boosting"],
}


@cache
def _by_name() -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for package in PACKAGES:
        module = importlib.import_module(f"tsmon.tables.{package}.entries")
        found |= {entry.name: entry for entry in module.ENTRIES}
    return found


def entries(task: str | None = None) -> list[Entry]:
    """The methods of the catalogue, each with its `name`, `family` and `summary`.

    Args:
        task: Only those that do this, such as "classify", "regress", "transform" or "resample".

    Example:
        >>> "m5" in [entry.name for entry in entries("regress")]
        True
    """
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
    """An unfitted estimator from the catalogue, which takes a DataFrame as it is.

    Args:
        method: A name, or a call such as "bagging(estimator=c45, n_estimators=20)".
        task: What it is to do, such as "classify" or "regress". The default is the method's first.
        **settings: Settings that add to those in the call, or replace them.

    Returns:
        The estimator. A library's class comes as the step "model" of a Pipeline, after the step
        "encode". A miner of patterns comes as a function.

    Example:
        >>> build("c45(confidence=0.1)")
        C45Classifier(confidence=0.1)
    """
    recipe = as_recipe(method)
    entry = find(recipe.name, task)
    task = task or next(iter(entry.classes))
    return _build(entry, recipe.settings | settings, task, task)


def build_step(step: str | Recipe, model_task: str = "classify") -> list[Any]:
    """The estimators that make up one step of preparation, for a model with that task."""
    recipe = as_recipe(step)
    if not is_step(entry := find(recipe.name)):
        steps = ", ".join(other.name for other in entries() if is_step(other))
        raise InputError(f"{entry.name} does not prepare a table. Choose from: {steps}.")
    built = _build(entry, recipe.settings, next(iter(entry.classes)), model_task)
    return [part for _, part in getattr(built, "steps", [("", built)])]


def _build(entry: Entry, given: dict[str, Any], task: str, model_task: str) -> Any:
    known = parameters(entry, task)
    for name, value in given.items():
        if name not in known:
            hint = suggest(name, known) if known else "It has none."
            raise InputError(f"{entry.name} has no setting {name!r}. {hint}")
        if entry.source == "tsmon" and isinstance(known[name], bool) and value not in (0, 1):
            raise InputError(f"{name} of {entry.name} is true or false, not {value!r}.")
        if isinstance(value, Recipe) and name not in entry.members:
            raise InputError(f"{name} of {entry.name} takes a value, not a method.")
    chosen = {name: known[name] for name in ("random_state", *entry.defaults) if name in known}
    chosen |= given
    inner_task = "regress" if model_task == "regress" else "classify"
    for name in entry.members:
        if name in chosen:
            chosen[name] = _member(chosen[name] or USUAL[inner_task], inner_task)
    return _assemble(load_class(entry, task), chosen, entry.needs, task)


def is_step(entry: Entry) -> bool:
    """Whether a method prepares a table: its columns (transform) or its rows (resample)."""
    return "transform" in entry.classes or "resample" in entry.classes


def _member(method: Any, task: str) -> Any:
    if isinstance(method, list | tuple):
        return [(f"m{at}", _member(one, task)) for at, one in enumerate(method, 1)]
    if isinstance(method, str | Recipe):
        return build(method, task)
    if not hasattr(method, "fit"):
        raise InputError(f"{method!r} is not a method.")
    return method


def _assemble(kind: Any, settings: dict[str, Any], needs: str, task: str) -> Any:
    if needs == "table":
        return kind(**settings) if inspect.isclass(kind) else partial(kind, **settings)
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    from tsmon.tables.encoder import TableEncoder
    from tsmon.tables.target_encoder import TargetAwareEncoder

    options = dict(_ENCODINGS[needs])
    if settings.get("metric") == "mahalanobis" and not settings.get("metric_params"):
        options, settings = {"scale": "zscore", "whiten": True}, settings | {"metric": "euclidean"}
    predicts = task in ("classify", "regress")
    options |= {"task": task} if predicts else {}
    encoder = (TargetAwareEncoder if predicts else TableEncoder)(**options)
    # An ensemble passes numbers and weights straight to its member, so it takes over the encoding.
    if isinstance(inner := settings.get("estimator"), Pipeline) and "encode" in inner.named_steps:
        encoder.scale, encoder.whiten = inner["encode"].scale, inner["encode"].whiten
        settings["estimator"] = inner["model"]
    model = kind(**settings)
    if needs == "scaled" and task == "regress":  # these expect a target of about unit size too
        model = TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False)
    return Pipeline([("encode", encoder), ("model", model)])
