"""The `tsmon series` commands that compare whole series: classify and cluster."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tsmon_cli.option_groups import option
from tsmon_cli.reading import reading_options
from tsmon_cli.series import options

commands = typer.Typer()


@commands.command()
@reading_options
def classify(
    fields: Any,
    out: options.SeriesOutput,
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Series with their classes.")],
    test: Annotated[
        Path | None, typer.Argument(metavar="[TEST]", help="Series to classify; or cross-validate.")
    ] = None,
    method: Literal["knn", "centroid", "words"] = option(
        "", "Nearest neighbours, nearest class average, or a bag of SAX words.", "knn"
    ),
    neighbours: int = option("-k --neighbours N", "Voters.", 1, min=1),
    weights: Literal["uniform", "distance", "hubness"] = option(
        "", "How much each vote counts.", "uniform"
    ),
    metric: options.Metric = "dtw",
    radius: str | None = option("R", "How far DTW may warp: points, 10%, or learn.", None),
    form: options.Form = None,
    size: int | None = option("N", "A form's or word's size.", None, min=1),
    alphabet: options.Alphabet = 4,
    wavelet: options.WaveletName = "haar",
    normalise: options.Normalise = False,
    label: options.Label = None,
    layout: options.Layout = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Learn classes from one file of series, and give them to those of another."""
    from tsmon_reports.series import groups
    from tsmon_reports.series.inputs import read_collection

    with out.report(f"Classes of {(test or train).name}", train, test) as report:
        reach = radius if radius == "learn" else options.parse_radius(radius, metric)
        settings = groups.measure_options(metric, reach, form, size or 16, wavelet, alphabet)
        settings |= groups.chosen(n_neighbors=(neighbours, 1), weights=(weights, "uniform"))
        if method == "words":
            settings |= groups.chosen(size=(size, None), alphabet=(alphabet, 4))
        model = groups.build(method, settings, jobs)
        known = read_collection(report.note, train, fields, layout, label, needs_classes=True)
        new = (
            read_collection(report.note, test, fields, layout, label, like=known) if test else None
        )
        groups.classify(report, model, known, new, normalise)


@commands.command()
@reading_options
def cluster(
    fields: Any,
    out: options.SeriesOutput,
    file: options.File,
    method: Literal["kmeans", "kshape", "kmedoids", "hierarchical", "dbscan"] = option(
        "", "The method.", "kmeans"
    ),
    clusters: int | None = option(
        "-k --clusters N", "By default, the best of 2 to 10.", None, min=1
    ),
    metric: options.Metric = "dtw",
    radius: options.Radius = None,
    form: options.Form = None,
    size: options.Size = 16,
    alphabet: options.Alphabet = 4,
    wavelet: options.WaveletName = "haar",
    linkage: Literal["single", "complete", "average", "ward"] = option(
        "", "For hierarchical.", "average"
    ),
    eps: float | None = option("X", "DBSCAN's reach.", None),
    min_samples: int = option("N", "DBSCAN's density.", 5, min=1),
    seed: int = option("N", "For random starts.", 0, min=0, max=2**32 - 1),
    cut: int | None = option("N", "Cut each series into pieces of N points.", None, min=2),
    normalise: options.Normalise = False,
    label: options.Label = None,
    layout: options.Layout = "auto",
    jobs: options.Jobs = None,
) -> None:
    """Group the series of a file by their shapes."""
    from tsmon_reports.series import groups
    from tsmon_reports.series.inputs import read_collection

    with out.report(f"Clusters in {file.name}", file) as report:
        settings = groups.measure_options(
            metric, options.parse_radius(radius, metric), form, size, wavelet, alphabet
        )
        settings |= groups.chosen(n_clusters=(clusters, None), linkage=(linkage, "average"))
        settings |= groups.chosen(
            eps=(eps, None), min_samples=(min_samples, 5), random_state=(seed, 0)
        )
        model = groups.build(method, settings, jobs)
        series = read_collection(report.note, file, fields, layout, label)
        groups.cluster(report, model, groups.pieces(series, cut) if cut else series, normalise)
