"""What clusters look like: their typical rows, what sets each apart, and a map."""

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from tsmon.arrays import Floats
from tsmon.columns import Column, Table
from tsmon.proximity.distances import sample
from tsmon.tables.cluster.base import Clusterer
from tsmon.tables.cluster.centres import typical_row

_MOST_TRAITS = 3
_LEAST_CONTRAST = 0.4  # in the table's standard deviations


def describe_clusters(model: Clusterer, X: Table) -> tuple[pd.DataFrame, list[str]]:
    """Say what each cluster's typical row is, and what sets the cluster apart.

    Args:
        model: A fitted clusterer.
        X: The table that it was fitted on.

    Returns:
        A table of each cluster's medians and modes, and a few words on each cluster.

    Example:
        >>> from tsmon.tables.cluster import KMeans
        >>> table = pd.DataFrame({"heat": [1, 2, 3, 30, 31], "sky": ["fog"] * 3 + ["sun"] * 2})
        >>> describe_clusters(KMeans(2).fit(table), table)[1][1]
        'sky is sun (100%), high heat'
    """
    schema, frame = model.schema_, model.schema_.select(X)
    matrix = schema.encode(frame)
    whole = pd.DataFrame(matrix)
    means, spreads = whole.mean().to_numpy(), whole.std(ddof=0).to_numpy()
    groups = [matrix[model.labels_ == cluster] for cluster in range(model.n_clusters_)]
    centres = np.array([typical_row(rows, schema.nominal) for rows in groups])
    typical = schema.decode(centres.reshape(len(groups), len(schema.columns)))
    for name, values in frame.items():
        if values.dtype.kind == "M":
            typical[name] = pd.to_datetime(typical[name], unit="s", utc=True)
    shares = [_shares(column, matrix[:, at]) for at, column in enumerate(schema.columns)]
    traits = []
    for rows in groups:
        contrasts = [
            _category_trait(column, rows[:, at], shares[at])
            if column.kind == "nominal"
            else _number_trait(column, rows[:, at], means[at], spreads[at])
            for at, column in enumerate(schema.columns)
        ]
        leading = sorted(contrasts, key=lambda trait: -trait[0])[:_MOST_TRAITS]
        traits.append(", ".join(words for size, words in leading if size >= _LEAST_CONTRAST))
    return typical.rename_axis("cluster"), traits


def _shares(column: Column, codes: Floats) -> Floats:
    known = codes[~np.isnan(codes)] if column.categories else codes[:0]
    return np.bincount(known.astype(np.int64), minlength=len(column.categories)) / max(
        1, len(known)
    )


def _category_trait(column: Column, codes: Floats, overall: Floats) -> tuple[float, str]:
    if not (own := _shares(column, codes)).any():
        return 0.0, ""
    code = int((own - overall).argmax())
    spread = np.sqrt(overall[code] * (1 - overall[code])) or 1.0
    words = f"{column.name} is {column.categories[code]} ({own[code]:.0%})"
    return float((own[code] - overall[code]) / spread), words


def _number_trait(column: Column, values: Floats, mean: float, spread: float) -> tuple[float, str]:
    if np.isnan(values).all() or not spread > 0:
        return 0.0, ""
    contrast = float(np.nanmean(values) - mean) / spread
    return abs(contrast), f"{'high' if contrast > 0 else 'low'} {column.name}"


def map_rows(model: Clusterer, most: int = 1500) -> pd.DataFrame:
    """Lay out fitted rows on a plane, by classical scaling of the model's distances.

    Args:
        model: A fitted clusterer.
        most: The most rows to place. A larger table is sampled.

    Returns:
        The columns `x`, `y` and `cluster`, indexed by the rows' numbers.

    Example:
        >>> from tsmon.tables.cluster import KMeans
        >>> list(map_rows(KMeans(2).fit([[0, 1], [1, 0], [9, 9]])))
        ['x', 'y', 'cluster']
    """
    rows = sample(len(model.labels_), most, 0)
    products = -0.5 * model.distances(rows, rows) ** 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    axes, sizes, _ = randomized_svd(products, 2, random_state=0)
    places = np.pad(axes * np.sqrt(sizes), ((0, 0), (0, 2 - len(sizes))))
    return pd.DataFrame(places, rows, ["x", "y"]).assign(cluster=model.labels_[rows])
