"""The arguments of `tsmon series`. Each job is in a module that loads only when it is run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from tsmon.errors import InputError
from tsmon_cli.reading import reading_options
from tsmon_cli.series import group_commands as series_group_commands
from tsmon_cli.series import options as shared

if TYPE_CHECKING:
    from tsmon.io.fields import Fields

commands = typer.Typer(
    no_args_is_help=True, help="Transform, search, classify, cluster and forecast time series."
)
commands.add_typer(series_group_commands.commands)


@commands.command()
@reading_options
def transform(
    fields: "Fields",
    file: shared.File,
    form: Annotated[
        Literal["sax", "paa", "dft", "wavelet", "znormalise", "resample"],
        Option(help="The representation. For resample, --size is the new length."),
    ] = "sax",
    size: shared.Size = 8,
    alphabet: shared.Alphabet = 4,
    wavelet: shared.WaveletName = "haar",
    window: Annotated[
        int | None, Option(metavar="N", min=1, help="Slide a window of this many points.")
    ] = None,
    step: Annotated[int, Option(metavar="N", min=1, help="Points from a window to the next.")] = 1,
    normalise: shared.Normalise = False,
    reduce: Annotated[bool, Option(help="Leave out a SAX word that repeats the last.")] = False,
    layout: shared.Layout = "auto",
    only: shared.Only = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
) -> None:
    """Put each series, or each of its windows, into another form."""
    from tsmon.series.forms.choice import representation
    from tsmon_cli.series import forms as job
    from tsmon_cli.series.inputs import read_series
    from tsmon_cli.series.output import Report

    if window and form in ("znormalise", "resample"):
        raise InputError(f"--form {form} takes whole series, so leave out --window.")
    if reduce and not (window and form == "sax"):
        raise InputError("--reduce needs --form sax and --window.")
    report = Report(f"{file.name} as {form}", output, plot, file)
    series = read_series(file, fields, layout, only)
    if form in ("znormalise", "resample"):
        job.prepare(report, series, size if form == "resample" else None)
    elif window:
        chosen = representation(form, size, wavelet, alphabet)
        job.slide(report, series, chosen, window, step, normalise, reduce)
    else:
        job.transform(report, series, representation(form, size, wavelet, alphabet), normalise)
    report.deliver()


@commands.command()
@reading_options
def search(
    fields: "Fields",
    file: shared.File,
    query: Annotated[Path | None, Option(metavar="FILE", help="The shape to look for.")] = None,
    start: Annotated[
        int | None,
        Option(metavar="ROW", min=0, help="Or the stretch from this point, counted from 0."),
    ] = None,
    window: Annotated[int | None, Option(metavar="N", min=2, help="That stretch's length.")] = None,
    count: shared.Count = 5,
    metric: Annotated[Literal["euclidean", "dtw"], Option(help="The distance.")] = "euclidean",
    radius: shared.Radius = None,
    normalise: shared.Normalise = True,
    layout: shared.Layout = "auto",
    only: shared.Only = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
    jobs: shared.Jobs = None,
) -> None:
    """Find the stretches most like a query."""
    from tsmon_cli.series import shapes as job
    from tsmon_cli.series.inputs import parse_radius, read_query, read_series
    from tsmon_cli.series.output import Report

    if (query is None, start is None, window is None) not in (
        (False, True, True),
        (True, False, False),
    ):
        raise InputError("Give either --query FILE, or --start ROW with --window N.")
    report = Report(f"Matches in {file.name}", output, plot, file, query)
    reach = parse_radius(radius, metric)
    series = read_series(file, fields, layout, only)
    shape = read_query(query, fields) if query else slice(start, (start or 0) + (window or 0))
    job.search(report, series, shape, count, metric, reach, normalise, jobs)
    report.deliver()


@commands.command()
@reading_options
def motifs(
    fields: "Fields",
    file: shared.File,
    window: shared.Window = None,
    count: shared.Count = 3,
    layout: shared.Layout = "auto",
    only: shared.Only = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
    jobs: shared.Jobs = None,
) -> None:
    """Find the shapes that repeat in each series."""
    from tsmon_cli.series import shapes as job
    from tsmon_cli.series.inputs import read_series
    from tsmon_cli.series.output import Report

    report = Report(f"Motifs in {file.name}", output, plot, file)
    job.motifs(report, read_series(file, fields, layout, only), window, count, jobs)
    report.deliver()


@commands.command()
@reading_options
def discords(
    fields: "Fields",
    file: shared.File,
    window: shared.Window = None,
    count: shared.Count = 3,
    layout: shared.Layout = "auto",
    only: shared.Only = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
    jobs: shared.Jobs = None,
) -> None:
    """Find the stretches of each series that are least like any other."""
    from tsmon_cli.series import shapes as job
    from tsmon_cli.series.inputs import read_series
    from tsmon_cli.series.output import Report

    report = Report(f"Discords in {file.name}", output, plot, file)
    job.discords(report, read_series(file, fields, layout, only), window, count, jobs)
    report.deliver()


@commands.command()
@reading_options
def forecast(
    fields: "Fields",
    file: shared.File,
    steps: Annotated[int, Option(metavar="N", min=1, help="How many points ahead.")] = 10,
    method: Annotated[
        Literal["auto", "autoregression", "holt-winters"], Option(help="The model.")
    ] = "auto",
    period: Annotated[
        int | None, Option(metavar="N", min=1, help="Holt-Winters' season in points; 1 for none.")
    ] = None,
    order: Annotated[int | None, Option(metavar="N", min=0, help="Autoregression's lags.")] = None,
    multiplicative: Annotated[bool, Option(help="Swings grow with the level.")] = False,
    level: Annotated[float, Option(metavar="P", help="The intervals' probability.")] = 0.95,
    layout: shared.Layout = "auto",
    only: shared.Only = None,
    output: shared.Output = None,
    plot: shared.Plot = None,
) -> None:
    """Predict the next values of each series, with intervals."""
    from tsmon_cli.series import forecasts as job
    from tsmon_cli.series.inputs import read_series
    from tsmon_cli.series.output import Report

    report = Report(f"Forecast of {file.name}", output, plot, file)
    fit = job.fitter(method, period, order, multiplicative, steps)
    job.forecast(report, read_series(file, fields, layout, only), fit, steps, level)
    report.deliver()
