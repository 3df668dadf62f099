"""How well a recommender foresees rows that it was not shown."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tsmon.columns import Column, Table, label
from tsmon.errors import InputError
from tsmon.tables.base import as_target, check_range
from tsmon.tables.recommend.base import BaselineRecommender, user_item_columns

_MOST_USERS = 2000


def evaluate_recommender(
    model: BaselineRecommender,
    X: Table,
    y: Any = None,
    n: int = 10,
    share: float = 0.2,
    seed: int = 0,
) -> pd.DataFrame:
    """Hide some pairs at random, and measure how well a recommender foresees them.

    Args:
        model: The recommender. A copy of it is fitted on the pairs that are not hidden.
        X: A table whose first two columns are the user and the item.
        y: Each row's rating. If None, each row is a purchase.
        n: The length of each user's list.
        share: The share of the pairs to hide.
        seed: The seed of that draw.

    Returns:
        A row for the `model`, and one for the `baseline`. `precision` and `recall` compare the
        lists of up to 2,000 users with their hidden pairs; with ratings, only those rated at the
        mean or above. Ratings also give `rmse` and `mae`.

    Example:
        >>> bought = [[user, item] for user in range(5) for item in ("tea", "jam")]
        >>> evaluate_recommender(BaselineRecommender(), bought, n=2)["recall"].tolist()
        [1.0, 1.0]
    """
    check_range("share", share, 0.001, 0.9)
    pairs = user_item_columns(X).iloc[:, :2].set_axis(["user", "item"], axis=1)
    ratings = 1.0 if y is None else Column("rating").encode(as_target(y, len(pairs)))
    # A pair on both sides of the split would give its answer away.
    rows = pairs.assign(rating=ratings).dropna().drop_duplicates(["user", "item"], keep="last")
    if len(rows) * share < 1:
        raise InputError(f"{len(rows)} pairs are too few to hide {share:.0%} of them.")
    rows = rows.sample(frac=1, random_state=seed)
    hidden, shown = rows[: int(len(rows) * share)], rows[int(len(rows) * share) :]
    liked = hidden[hidden["rating"] >= shown["rating"].mean()]
    users = liked["user"].drop_duplicates()[:_MOST_USERS]
    wanted = _named_pairs(liked[liked["user"].isin(users)])
    results: dict[str, dict[str, float]] = {}
    for name, method in {"model": clone(model), "baseline": BaselineRecommender()}.items():
        method.fit(shown[["user", "item"]], None if y is None else shown["rating"])
        result = results[name] = {}
        if y is not None:
            errors = method.predict(hidden[["user", "item"]]) - hidden["rating"].to_numpy()
            result |= {"rmse": np.sqrt(np.mean(errors**2)), "mae": np.abs(errors).mean()}
        hits = len(wanted & _named_pairs(method.recommend(users, n)))
        result |= {"precision": hits / max(1, n * len(users)), "recall": hits / max(1, len(wanted))}
    return pd.DataFrame.from_dict(results, orient="index")


def _named_pairs(rows: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(map(label, rows["user"]), map(label, rows["item"]), strict=True))
