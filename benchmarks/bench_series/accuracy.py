"""Errors on the UCR archive's test sets."""

import csv

import numpy as np

from benchmarks.timing import Figure
from tsmon import series


def figures(folder):
    rows = list(csv.DictReader((folder / "published.csv").read_text().splitlines()))
    sets = [
        [np.loadtxt(folder / name / f"{name}_{part}.tsv.gz") for part in ("TRAIN", "TEST")]
        for name in (row["dataset"] for row in rows)
    ]

    def errors(models):
        return np.array(
            [
                1 - model.fit(train[:, 1:], train[:, 0]).score(test[:, 1:], test[:, 0])
                for model, (train, test) in zip(models, sets, strict=True)
            ]
        )

    def published(column):
        return np.array([float(row[column]) for row in rows])

    count = len(rows)
    for name, column, radii in (
        ("Euclidean", "euclidean_error", [0] * count),
        ("DTW, published band", "dtw_best_band_error", published("best_band_percent") / 100),
        ("DTW, no band", "dtw_full_error", [None] * count),
    ):
        found = errors(series.NearestNeighborClassifier(radius=radius) for radius in radii)
        equal = (np.abs(found - published(column)) < 1e-4).sum()
        ours, theirs = f"{found.mean():.4f}", f"published {published(column).mean():.4f}"
        yield Figure(
            f"Mean UCR test error, 1-NN {name}", f"{ours}, equal on {equal} of {count} sets", theirs
        )
    for name, model in (
        ('1-NN DTW, `radius="learn"`', series.NearestNeighborClassifier(radius="learn")),
        ("nearest DTW barycentre", series.NearestCentroidClassifier()),
        ("SAX bag of words", series.BagOfWordsClassifier()),
    ):
        yield Figure(f"Mean UCR test error, {name}", f"{errors([model] * count).mean():.4f}")
