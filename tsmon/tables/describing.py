"""A fitted estimator in words: its tree, its rules, its weights, or its important columns."""

from typing import Any

import numpy as np

from tsmon.tables.encoder import TableEncoder

_MOST_IMPORTANCES = 30


def describe(estimator: Any) -> str:
    """A fitted model as text: its tree, its rules, its weights or its important columns.

    Args:
        estimator: Any fitted estimator or pipeline. One with nothing readable gives empty text.

    Example:
        >>> from tsmon.tables import build
        >>> print(describe(build("linear").fit([[0], [1], [2]], [1, 3, 5])))
        prediction = 1
          + 2 * x0
    """
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    texts = [step.describe() for step in steps if hasattr(step, "describe")]
    if len(steps) > 1 and isinstance(steps[-2], TableEncoder):
        texts.append(_library_model(steps[-1], steps[-2]))
    return "\n\n".join(filter(None, texts))


def final_model(estimator: Any) -> Any:
    """The estimator that decides, inside any pipelines and wrappers that hold just one."""
    while hasattr(estimator, "steps") or (
        hasattr(estimator, "estimator_") and not hasattr(estimator, "estimators_")
    ):
        estimator = estimator[-1] if hasattr(estimator, "steps") else estimator.estimator_
    return estimator


def _library_model(model: Any, encoder: TableEncoder) -> str:
    if hasattr(model, "feature_importances_"):
        names = encoder.schema_.names
        shares = np.bincount(encoder.sources_, model.feature_importances_, len(names))
        order = np.argsort(-shares, kind="stable")[:_MOST_IMPORTANCES]
        return "\n".join(["Importance:", *(f"{shares[at]:7.1%}  {names[at]}" for at in order)])
    linear = getattr(model, "regressor_", model)
    if not type(linear).__module__.startswith("sklearn.linear_model"):
        return ""
    # The model saw scaled columns, and perhaps a scaled target. Its reader wants their own units.
    slopes = np.atleast_2d(linear.coef_) / encoder.spreads_
    constants = linear.intercept_ - slopes @ encoder.centres_
    titles = [f"score of {name}" for name in getattr(linear, "classes_", [])][-len(slopes) :]
    if linear is not model:
        scale, mean = model.transformer_.scale_[0], model.transformer_.mean_[0]
        slopes, constants = slopes * scale, constants * scale + mean
    names = encoder.get_feature_names_out()
    return "\n\n".join(
        f"{title} = {constant:.6g}"
        + "".join(
            f"\n  {'-' if slope < 0 else '+'} {abs(slope):.6g} * {name}"
            for slope, name in zip(row, names, strict=True)
        )
        for title, row, constant in zip(titles or ["prediction"], slopes, constants, strict=True)
    )
