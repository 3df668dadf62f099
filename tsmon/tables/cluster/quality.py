"""How good clusters are: in themselves, against a reference, for a task, and under resampling."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table, as_frame
from tsmon.errors import InputError
from tsmon.proximity.density import NOISE
from tsmon.proximity.distances import Distances, blocks, sample
from tsmon.proximity.silhouette import SAMPLE_SIZE
from tsmon.tables.base import as_target, check_range
from tsmon.tables.cluster.base import Clusterer
from tsmon.tables.cluster.neighbour_graph import neighbour_graph

_LARGEST_EXACT = 3000  # rows of a cluster whose pairs are all measured
_NEIGHBOURS = 10
_RESAMPLED_ROWS = 20_000


def cluster_quality(model: Clusterer) -> pd.DataFrame:
    """Measure each cluster in the model's own distance. Large tables are sampled.

    Args:
        model: A fitted clusterer.

    Returns:
        A row for each cluster: its `rows`, `squared_error` (the summed squared distance to the
        centre), `diameter` (the longest distance within), mean `silhouette`, and `conductance` (the
        share of its edge weight that leaves it, in the graph of 10 nearest neighbours).

    Example:
        >>> from tsmon.tables.cluster import KMeans
        >>> model = KMeans(2, scale="none").fit([[0], [1], [2], [10], [11]])
        >>> cluster_quality(model)["diameter"].tolist()
        [2.0, 1.0]
    """
    labels, count = model.labels_, model.n_clusters_
    members = [np.flatnonzero(labels == cluster) for cluster in range(count)]
    spreads = np.array([_spread(model, rows) for rows in members]).reshape(count, 2)
    clustered = np.flatnonzero(labels != NOISE)
    rows = clustered[sample(len(clustered), SAMPLE_SIZE, 0)]
    silhouettes, conductances = np.full((2, count), np.nan)
    if 1 < len(np.unique(labels[rows])) < len(rows):
        matrix = model.distances(rows, rows)
        np.fill_diagonal(matrix, 0)
        own = metrics.silhouette_samples(matrix, labels[rows], metric="precomputed")
        silhouettes = pd.Series(own).groupby(labels[rows]).mean().reindex(range(count)).to_numpy()
        conductances = _conductances(matrix, labels[rows], count)
    columns = {"rows": [len(rows) for rows in members], "squared_error": spreads[:, 0]}
    columns |= {"diameter": spreads[:, 1], "silhouette": silhouettes, "conductance": conductances}
    return pd.DataFrame(columns).rename_axis("cluster")


def _spread(model: Clusterer, rows: Ints) -> tuple[float, float]:
    """Pairs give the squared error without a centre, which not every distance has."""
    chosen = rows[sample(len(rows), _LARGEST_EXACT, 0)]
    squares, diameter, end = 0.0, 0.0, rows[:1]
    for block in blocks(chosen, len(chosen)):
        table = model.distances(block, chosen)
        table[block[:, None] == chosen] = 0
        squares += float(np.vdot(table, table))
        if table.max() > diameter:
            diameter, end = float(table.max()), block[[table.max(axis=1).argmax()]]
    if len(chosen) < len(rows):
        diameter = _sweep(model.distances, rows, end)
    pairs = len(chosen) * max(1, len(chosen) - 1)
    return squares / pairs * (len(rows) - 1) / 2, diameter


def _sweep(distances: Distances, rows: Ints, end: Ints) -> float:
    """Hop to the furthest row a few times, which comes near the diameter and never passes it."""
    for _ in range(4):
        gaps = distances(end, rows)[0]
        end = rows[[gaps.argmax()]]
    return float(gaps.max())


def _conductances(matrix: Floats, labels: Ints, count: int) -> Floats:
    edges = neighbour_graph(matrix, _NEIGHBOURS).tocoo()
    starts = labels[edges.row]
    volumes = np.bincount(starts, edges.data, count)
    cuts = np.bincount(starts, edges.data * (starts != labels[edges.col]), count)
    smaller = np.minimum(volumes, volumes.sum() - volumes)
    return np.asarray(cuts / np.where(smaller > 0, smaller, np.nan))


def agreement(labels: Any, reference: Any) -> dict[str, float]:
    """Compare clusters with known groups.

    Args:
        labels: Each row's cluster. Noise counts as one more cluster.
        reference: Each row's known group. A row with none is left out.

    Returns:
        `adjusted_rand`, `rand`, `jaccard`, normalised `mutual_information` and `purity`. Each is 1
        for a perfect match.

    Example:
        >>> agreement([0, 0, 1, 1], ["b", "b", "a", "a"])["adjusted_rand"]
        1.0
    """
    known = pd.factorize(as_target(reference, len(labels)))[0]
    found, known = np.asarray(labels)[known >= 0], known[known >= 0]
    (_, split), (joined, both) = metrics.pair_confusion_matrix(found, known)
    table = metrics.cluster.contingency_matrix(known, found, sparse=True)
    return {
        "adjusted_rand": float(metrics.adjusted_rand_score(known, found)),
        "rand": float(metrics.rand_score(known, found)),
        "jaccard": float(both / (both + split + joined)) if both + split + joined else 1.0,
        "mutual_information": float(metrics.normalized_mutual_info_score(known, found)),
        "purity": float(table.max(axis=0).sum() / len(known)),
    }


def stability(model: Clusterer, X: Table, repeats: int = 10, seed: int = 0) -> pd.Series:
    """Measure how well each cluster comes back when a random 80% of the rows is clustered again.

    Args:
        model: A fitted clusterer.
        X: The table that it was fitted on.
        repeats: How many samples to cluster.
        seed: The seed of the samples.

    Returns:
        Each cluster's mean Jaccard overlap with the most similar new one. Under about 0.6, a
        cluster is an accident of these rows.

    Example:
        >>> from tsmon.tables.cluster import KMeans
        >>> rows = [[0], [1], [2], [10], [11], [12]]
        >>> stability(KMeans(2).fit(rows), rows, repeats=2).tolist()
        [1.0, 1.0]
    """
    check_range("repeats", repeats, 1, whole=True)
    frame, random = as_frame(X), np.random.default_rng(seed)
    size, overlaps = min(round(0.8 * len(frame)), _RESAMPLED_ROWS), []
    again, settings = clone(model), model.get_params()
    if "n_clusters" in settings and settings.get("height") is None:
        again.set_params(n_clusters=min(model.n_clusters_, size))
    for _ in range(repeats):
        rows = sample(len(frame), size, random)
        table = pd.crosstab(model.labels_[rows], again.fit(frame.iloc[rows]).labels_)
        jaccard = table / (np.add.outer(*(table.to_numpy().sum(axis=a) for a in (1, 0))) - table)
        overlaps.append(jaccard.drop(columns=NOISE, errors="ignore").max(axis=1).fillna(0))
    means = pd.concat(overlaps, axis=1).mean(axis=1)
    return means.reindex(range(model.n_clusters_)).rename("stability").rename_axis("cluster")


def usefulness(
    model: Clusterer, X: Table, y: Any, estimator: Any = None, folds: int = 5
) -> dict[str, float]:
    """Measure by cross-validation how much a row's cluster helps to predict a target.

    Args:
        model: A clusterer. It is fitted again inside each fold.
        X: The table to cluster.
        y: The target, with a class or a number for each row.
        estimator: The model that predicts the target. None is a linear one.
        folds: How many parts the rows are split into.

    Returns:
        The scores of `guessing`, of the `clusters` alone, of the `columns` alone, and of `both`:
        accuracy for classes, and R² for numbers.

    Example:
        >>> from tsmon.tables.cluster import KMeans
        >>> usefulness(KMeans(2), [[0], [9]] * 10, ["low", "high"] * 10, folds=2)["clusters"]
        1.0
    """
    from sklearn.model_selection import KFold

    from tsmon.tables.catalogue import build

    frame = as_frame(X)
    target = as_target(y, len(frame))
    rows = np.flatnonzero(target.notna())
    rows = rows[sample(len(rows), _RESAMPLED_ROWS, 0)]
    if len(rows) < 2 * folds or target.nunique() < 2:
        raise InputError(f"Usefulness needs {2 * folds} rows with a target, of two or more values.")
    numeric = target.dtype.kind in "iuf" and (target.dtype.kind == "f" or target.nunique() > 10)
    truth = target.to_numpy(float, na_value=np.nan) if numeric else pd.factorize(target)[0]
    if estimator is None:
        estimator = build("linear" if numeric else "logistic", "regress" if numeric else "classify")
    guess, scores = DummyRegressor() if numeric else DummyClassifier(), defaultdict(list)
    name = "cluster" + "_" * max(map(len, frame.columns))  # longer than any, so it is new
    for split in KFold(folds, shuffle=True, random_state=0).split(rows):
        train, test = (rows[part] for part in split)
        both = frame.iloc[np.r_[train, test]]
        found = clone(model).fit(frame.iloc[train]).predict(both)
        both = both.assign(**{name: pd.Categorical(found)})
        learner = estimator if len(np.unique(truth[train])) > 1 else guess
        trials = {
            "guessing": (guess, both),
            "clusters": (learner, both[[name]]),
            "columns": (learner, both[frame.columns]),
            "both": (learner, both),
        }
        for trial, (method, table) in trials.items():
            fitted = clone(method).fit(table[: len(train)], truth[train])
            scores[trial].append(fitted.score(table[len(train) :], truth[test]))
    return {str(trial): float(score) for trial, score in pd.DataFrame(scores).mean().items()}
