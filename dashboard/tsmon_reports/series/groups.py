"""`tsmon series classify` and `cluster`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import tsmon.series
from tsmon.arrays import Floats
from tsmon.errors import InputError
from tsmon.series.forms.choice import representation
from tsmon.series.jobs import stage
from tsmon.series.preparation import znormalise
from tsmon_reports.series.inputs import Series, filled
from tsmon_reports.series.report import Report, moments

FOLDS = 5
_MODELS = {
    "knn": "NearestNeighborClassifier",
    "centroid": "NearestCentroidClassifier",
    "words": "BagOfWordsClassifier",
    "kmeans": "KMeans",
    "kshape": "KShape",
    "kmedoids": "KMedoids",
    "hierarchical": "Hierarchical",
    "dbscan": "DBSCAN",
}
_FLAGS = {
    "n_neighbors": "-k",
    "n_clusters": "-k",
    "representation": "--form",
    "random_state": "--seed",
}


def chosen(**pairs: tuple[Any, Any]) -> dict[str, Any]:
    """Of (value, default) pairs, the values that the user changed."""
    return {name: value for name, (value, default) in pairs.items() if value != default}


def measure_options(
    metric: str,
    radius: float | str | None,
    form: str | None,
    size: int,
    wavelet: str,
    alphabet: int,
) -> dict[str, Any]:
    form = form or ("sax" if metric in ("edit", "mindist") else None)
    shape = representation(form, size, wavelet, alphabet) if form else None
    return chosen(metric=(metric, "dtw"), radius=(radius, None), representation=(shape, None))


def build(method: str, options: dict[str, Any], jobs: int | None) -> Any:
    model = getattr(tsmon.series, _MODELS[method])(n_jobs=jobs)
    if unsuited := sorted(options.keys() - model.get_params().keys()):
        flags = (_FLAGS.get(name, f"--{name.replace('_', '-')}") for name in unsuited)
        raise InputError(f"--method {method} takes no {' or '.join(flags)}.")
    return model.set_params(**options)


def classify(
    report: Report,
    model: Any,
    known: Sequence[Series],
    new: Sequence[Series] | None,
    normalise: bool,
) -> None:
    X, y = _values(report, known, normalise), np.array([series.label for series in known])
    if new is None:
        new, shapes, predicted = known, X, _cross_validate(report, model, X, y)
        report.say("Each series was classified by a model that had not seen it.")
    else:
        shapes = _values(report, new, normalise)
        with report.progress("Learning") as advance:
            model.fit(X, y, progress=advance)
        with report.progress("Classifying") as advance:
            predicted = model.predict(shapes, progress=advance)
        if getattr(model, "radius", None) == "learn":
            report.say(f"The learnt radius is {model.radius_} points.")
    truth = _labels(new)
    if truth is not None:
        judged = truth != ""
        right = int((truth == predicted)[judged].sum())
        share = right / judged.sum()
        report.say(f"Accuracy {share:.4f}, error {1 - share:.4f}: {right} of {judged.sum()} right.")
        mistakes = Counter(
            pair for pair in zip(truth, predicted, strict=True) if pair[0] not in ("", pair[1])
        )
        for (actual, taken), count in mistakes.most_common(5):
            report.say(f"  {count} of class {actual} taken for class {taken}")
    report.add_rows(series=[series.name for series in new], predicted=predicted, label=truth)
    for label in np.unique(predicted):
        members = [shapes[i] for i in np.flatnonzero(predicted == label)]
        example = X[int(np.argmax(y == label))]
        _add_family(report, f"Class {label}", example, "A known example", members, False)


def cluster(report: Report, model: Any, series: Sequence[Series], normalise: bool) -> None:
    X = _values(report, series, normalise)
    if len(X) == 1:
        raise InputError("There is only one series. --cut N clusters its pieces of N points.")
    with report.progress("Clustering") as advance:
        labels = model.fit(X, progress=advance).labels_
    sizes = ", ".join(map(str, np.bincount(labels[labels >= 0])))
    report.say(f"{model.n_clusters_} clusters, of {sizes} series." if sizes else "No clusters.")
    if hasattr(model, "eps_"):
        report.say(f"{(labels < 0).sum()} series are noise (-1), with --eps {model.eps_:.4g}.")
    elif scores := model.silhouettes_:
        report.say(f"Silhouette by k: {', '.join(f'{k}: {s:.2f}' for k, s in scores.items())}")
    if (truth := _labels(series)) is not None:
        from sklearn.metrics import adjusted_rand_score

        report.say(
            f"Adjusted Rand index against the classes: {adjusted_rand_score(truth, labels):.3f}"
        )
    starts = [moments(one, 0) for one in series] if series[0].timed else None
    report.add_rows(
        series=[one.name for one in series], start_time=starts, cluster=labels, label=truth
    )
    by_shape = getattr(model, "metric", "sbd") not in ("dtw", "euclidean")
    for number, centre in enumerate(model.cluster_centers_):
        members = [X[i] for i in np.flatnonzero(labels == number)]
        _add_family(report, f"Cluster {number}", centre, "Centre", members, by_shape)


def pieces(series: Sequence[Series], length: int) -> list[Series]:
    """Each whole run of `length` points that is not mostly missing."""
    found = [
        replace(one, name=f"{one.name}@{start}", times=one.times[rows], values=one.values[rows])
        for one in series
        for start in range(0, len(one.values) - length + 1, length)
        if np.isfinite(one.values[rows := slice(start, start + length)]).mean() > 0.5
    ]
    if not found:
        raise InputError(f"No series has {length} points to cut.")
    return found


def _values(report: Report, series: Sequence[Series], normalise: bool) -> list[Floats]:
    values = [filled(one, report.note) for one in series]
    return [znormalise(x.T).T for x in values] if normalise else values


def _labels(series: Sequence[Series]) -> Any:
    labels = [one.label or "" for one in series]
    return np.array(labels) if any(labels) else None


def _cross_validate(report: Report, model: Any, X: list[Floats], y: Any) -> Any:
    if len(X) < 2:
        raise InputError("One series cannot be cross-validated. Give a second file to classify.")
    # Dealing out the series class by class gives each fold its share of every class.
    folds = np.argsort(np.argsort(y, kind="stable")) % FOLDS
    predicted = y.copy()
    with report.progress("Cross-validating") as advance:
        for fold in np.unique(folds):
            learnt, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            model.fit([X[i] for i in learnt], y[learnt])
            predicted[held] = model.predict(
                [X[i] for i in held], progress=stage(advance, fold, FOLDS)
            )
    return predicted


def _add_family(
    report: Report,
    name: str,
    lead: Floats,
    role: str,
    members: list[Floats],
    normalise: bool,
) -> None:
    report.add_charts(
        f"{name}: {len(members)} series",
        lambda charts: [charts.family(lead, members, (role, "Members"), normalise)],
    )
