"""Outliers against PyOD, factorisation against scikit-surprise, clusters against scikit-learn."""

import time

import numpy as np
import pandas as pd
import surprise
from pyod.models.cblof import CBLOF
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score, root_mean_squared_error
from sklearn.preprocessing import minmax_scale

from benchmarks import birch
from benchmarks.timing import Figure
from tsmon.tables.cluster import DBSCAN
from tsmon.tables.outliers import KNNOutliers, LOFOutliers, OutlierEnsemble
from tsmon.tables.recommend import MatrixFactorisation


def figures(data):
    yield from birch.quality()
    yield from accuracy(data)
    yield from factorisation()
    yield from neighbours()
    yield density()
    yield from birch.costs()


def accuracy(data):
    """Each method is fitted on a whole table without its labels, and scores the same rows."""
    aucs = []
    for path in sorted((data / "adbench").glob("*.npz")):
        table = np.load(path)
        scaled = minmax_scale(table["X"])  # as ADBench gives tables to the peers
        peers = (peer(random_state=0).fit(scaled).decision_scores_ for peer in (IForest, CBLOF))
        scores = OutlierEnsemble().fit(table["X"]).scores_, *peers
        aucs.append([100 * roc_auc_score(table["y"], each) for each in scores])
    ours, forest, cblof = np.mean(aucs, axis=0)
    peers = f"PyOD IForest {forest:.1f}, CBLOF {cblof:.1f}"
    job = f"Mean AUC of the outlier ensemble on {len(aucs)} ADBench tables"
    yield Figure(job, f"{ours:.1f}", peers)


def neighbours():
    points = np.random.default_rng(0).normal(size=(25_000, 10))
    for name, ours, theirs in (("k-NN scores", KNNOutliers, KNN), ("LOF scores", LOFOutliers, LOF)):
        figure, mine, peer = _race(name, ours(scale="none"), theirs(), "PyOD", points)
        assert np.allclose(mine.scores_, peer.decision_scores_)
        yield figure


def density():
    points, _ = make_blobs(100_000, 3, centers=5, random_state=0)
    ours, theirs = DBSCAN(0.4, scale="none"), cluster.DBSCAN(0.4)
    figure, mine, peer = _race("DBSCAN", ours, theirs, "scikit-learn", points)
    assert adjusted_rand_score(mine.labels_, peer.labels_) == 1
    return figure


def _race(name, ours, theirs, peer, points):
    ours.fit(points[:500])  # compiles
    mine, others = (_seconds(model.fit, points) for model in (ours, theirs))
    job = f"{name} on {len(points):,} x {points.shape[1]}"
    return Figure(job, f"{mine:.2f} s", f"{peer} {others:.2f} s", others / mine), ours, theirs


def _seconds(job, *arguments):
    started = time.process_time()
    job(*arguments)
    return time.process_time() - started


def synthetic_ratings(rank=8, noise=0.6, users=6000, items=3700, count=1_000_000, seed=0):
    """Whole stars from offsets, hidden tastes and noise. Some items are far more popular."""
    rng = np.random.default_rng(seed)
    popularity = 1 / (np.arange(items) + 100)
    drawn = rng.choice(items, 2 * count, p=popularity / popularity.sum())
    pairs = pd.unique(rng.integers(users, size=2 * count) * items + drawn)[:count]
    user, item = np.divmod(pairs, items)
    tastes, traits = (rng.normal(size=(size, rank)) for size in (users, items))
    stars = 3.5 + rng.normal(0, 0.35, users)[user] + rng.normal(0, 0.45, items)[item]
    stars += 0.6 * (tastes[user] * traits[item]).sum(axis=1) / rank**0.5
    stars = (stars + rng.normal(0, noise, count)).round().clip(1, 5)
    return pd.DataFrame({"user": user, "item": item, "stars": stars})


def factorisation(**shape):
    """Both at their defaults. Surprise's time leaves out building its own form of the ratings."""
    ratings = synthetic_ratings(**shape)
    shown, hidden = ratings[: len(ratings) * 9 // 10], ratings[len(ratings) * 9 // 10 :]
    pairs = ["user", "item"]
    ours = MatrixFactorisation().fit(shown[pairs][:100], shown["stars"][:100])  # compiles
    theirs = surprise.SVD(random_state=0)
    trainset = surprise.Dataset.load_from_df(shown, surprise.Reader()).build_full_trainset()
    mine, others = _seconds(ours.fit, shown[pairs], shown["stars"]), _seconds(theirs.fit, trainset)
    job = f"Factorising {len(shown):,} of {len(ratings):,} synthetic ratings"
    yield Figure(job, f"{mine:.2f} s", f"Surprise SVD {others:.2f} s", others / mine)
    guesses = [theirs.predict(user, item).est for user, item in hidden[pairs].to_numpy().tolist()]
    errors = [
        f"{root_mean_squared_error(hidden['stars'], each):.4f}"
        for each in (ours.predict(hidden[pairs]), guesses)
    ]
    yield Figure(
        f"RMSE on the other {len(hidden):,} ratings", errors[0], f"Surprise SVD {errors[1]}"
    )
