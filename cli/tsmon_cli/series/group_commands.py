"""The arguments of `tsmon series classify` and `cluster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from tsmon_cli.reading import reading_options
from tsmon_cli.series import options as shared

if TYPE_CHECKING:
    from tsmon.io.fields import Fields

commands = typer.Typer()


@commands.command()
@reading_options
def classify(
    fields: "Fields",
    train: Annotated[Path, typer.Argument(metavar="TRAIN", help="Series with their classes.")],
    test: Annotated[
        Path | None, typer.Argument(metavar="[TEST]", help="Series to classify; or cross-validate.")
    ] = None,
    method: Annotated[
        Literal["knn", "centroid", "words"],
        Option(help="Nearest neighbours, nearest class average, or a bag of SAX words."),
    ] = "knn",
    neighbours: Annotated[
        int, Option("-k", "--neighbours", metavar="N", min=1, help="Voters.")
    ] = 1,
    weights: Annotated[
        Literal["uniform", "distance", "hubness"], Option(help="How much each vote counts.")
    ] = "uniform",
    metric: shared.Metric = "dtw",
    radius: Annotated[
        str | None, Option(metavar="R", help="How far DTW may warp: points, 10%, or learn.")
    ] = None,
    form: shared.Form = None,
    size: Annotated[int | None, Option(metavar="N", min=1, help="A form's or word's size.")] = None,
    alphabet: shared.Alphabet = 4,
    wavelet: shared.WaveletName = "haar",
    normalise: shared.Normalise = False,
    label: shared.Label = None,
    layout: shared.Layout = "auto",
    output: shared.Output = None,
    plot: shared.Plot = None,
    jobs: shared.Jobs = None,
) -> None:
    """Learn classes from one file of series, and give them to those of another."""
    from tsmon_cli.series import groups as job
    from tsmon_cli.series.inputs import parse_radius, read_collection
    from tsmon_cli.series.output import Report

    report = Report(f"Classes of {(test or train).name}", output, plot, train, test)
    reach = radius if radius == "learn" else parse_radius(radius, metric)
    options = job.measure_options(metric, reach, form, size or 16, wavelet, alphabet)
    options |= job.chosen(n_neighbors=(neighbours, 1), weights=(weights, "uniform"))
    if method == "words":
        options |= job.chosen(size=(size, None), alphabet=(alphabet, 4))
    model = job.build(method, options, jobs)
    known = read_collection(train, fields, layout, label, needs_classes=True)
    new = read_collection(test, fields, layout, label, like=known) if test else None
    job.classify(report, model, known, new, normalise)
    report.deliver()


@commands.command()
@reading_options
def cluster(
    fields: "Fields",
    file: shared.File,
    method: Annotated[
        Literal["kmeans", "kshape", "kmedoids", "hierarchical", "dbscan"],
        Option(help="The method."),
    ] = "kmeans",
    clusters: Annotated[
        int | None,
        Option("-k", "--clusters", metavar="N", min=1, help="By default, the best of 2 to 10."),
    ] = None,
    metric: shared.Metric = "dtw",
    radius: shared.Radius = None,
    form: shared.Form = None,
    size: shared.Size = 16,
    alphabet: shared.Alphabet = 4,
    wavelet: shared.WaveletName = "haar",
    linkage: Annotated[
        Literal["single", "complete", "average", "ward"], Option(help="For hierarchical.")
    ] = "average",
    eps: Annotated[float | None, Option(metavar="X", help="DBSCAN's reach.")] = None,
    min_samples: Annotated[int, Option(metavar="N", min=1, help="DBSCAN's density.")] = 5,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="For random starts.")] = 0,
    cut: Annotated[
        int | None, Option(metavar="N", min=2, help="Cut each series into pieces of N points.")
    ] = None,
    normalise: shared.Normalise = False,
    label: shared.Label = None,
    layout: shared.Layout = "auto",
    output: shared.Output = None,
    plot: shared.Plot = None,
    jobs: shared.Jobs = None,
) -> None:
    """Group the series of a file by their shapes."""
    from tsmon_cli.series import groups as job
    from tsmon_cli.series.inputs import parse_radius, read_collection
    from tsmon_cli.series.output import Report

    report = Report(f"Clusters in {file.name}", output, plot, file)
    options = job.measure_options(
        metric, parse_radius(radius, metric), form, size, wavelet, alphabet
    )
    options |= job.chosen(n_clusters=(clusters, None), linkage=(linkage, "average"))
    options |= job.chosen(eps=(eps, None), min_samples=(min_samples, 5), random_state=(seed, 0))
    model = job.build(method, options, jobs)
    series = read_collection(file, fields, layout, label)
    job.cluster(report, model, job.pieces(series, cut) if cut else series, normalise)
    report.deliver()
