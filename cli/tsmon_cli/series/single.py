"""The `tsmon series` commands that look inside each series."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from tsmon.errors import InputError
from tsmon_cli.reading import reading_options
from tsmon_cli.series import options

commands = typer.Typer()


@commands.command()
@reading_options
def transform(
    source: options.SeriesFile,
    out: options.SeriesOutput,
    form: Annotated[
        Literal["sax", "paa", "dft", "wavelet", "znormalise", "resample"],
        Option(help="The representation. For resample, --size is the new length."),
    ] = "sax",
    size: options.Size = 8,
    alphabet: options.Alphabet = 4,
    wavelet: options.WaveletName = "haar",
    window: Annotated[
        int | None, Option(metavar="N", min=1, help="Slide a window of this many points.")
    ] = None,
    step: Annotated[int, Option(metavar="N", min=1, help="Points from a window to the next.")] = 1,
    normalise: options.Normalise = False,
    reduce: Annotated[bool, Option(help="Leave out a SAX word that repeats the last.")] = False,
) -> None:
    """Put each series, or each of its windows, into another form."""
    from tsmon.series.forms.choice import representation
    from tsmon_reports.series import forms

    if window and form in ("znormalise", "resample"):
        raise InputError(f"--form {form} takes whole series, so leave out --window.")
    if reduce and not (window and form == "sax"):
        raise InputError("--reduce needs --form sax and --window.")
    with out.report(f"{source.file.name} as {form}", source.file) as report:
        series = source.read()
        if form in ("znormalise", "resample"):
            forms.prepare(report, series, size if form == "resample" else None)
        elif window:
            chosen = representation(form, size, wavelet, alphabet)
            forms.slide(report, series, chosen, window, step, normalise, reduce)
        else:
            forms.transform(
                report, series, representation(form, size, wavelet, alphabet), normalise
            )


@commands.command()
@reading_options
def search(
    source: options.SeriesFile,
    out: options.SeriesOutput,
    query: Annotated[Path | None, Option(metavar="FILE", help="The shape to look for.")] = None,
    start: Annotated[
        int | None,
        Option(metavar="ROW", min=0, help="Or the stretch from this point, counted from 0."),
    ] = None,
    window: Annotated[int | None, Option(metavar="N", min=2, help="That stretch's length.")] = None,
    count: options.Count = 5,
    metric: Annotated[Literal["euclidean", "dtw"], Option(help="The distance.")] = "euclidean",
    radius: options.Radius = None,
    normalise: options.Normalise = True,
    jobs: options.Jobs = None,
) -> None:
    """Find the stretches most like a query."""
    from tsmon_reports.series import shapes
    from tsmon_reports.series.inputs import read_query

    if (query is None, start is None, window is None) not in (
        (False, True, True),
        (True, False, False),
    ):
        raise InputError("Give either --query FILE, or --start ROW with --window N.")
    with out.report(f"Matches in {source.file.name}", source.file, query) as report:
        reach = options.parse_radius(radius, metric)
        series = source.read()
        shape = (
            read_query(report.note, query, source.fields)
            if query
            else slice(start, (start or 0) + (window or 0))
        )
        shapes.search(report, series, shape, count, metric, reach, normalise, jobs)


@commands.command()
@reading_options
def motifs(
    source: options.SeriesFile,
    out: options.SeriesOutput,
    window: options.Window = None,
    count: options.Count = 3,
    jobs: options.Jobs = None,
) -> None:
    """Find the shapes that repeat in each series."""
    from tsmon_reports.series import shapes

    with out.report(f"Motifs in {source.file.name}", source.file) as report:
        shapes.motifs(report, source.read(), window, count, jobs)


@commands.command()
@reading_options
def discords(
    source: options.SeriesFile,
    out: options.SeriesOutput,
    window: options.Window = None,
    count: options.Count = 3,
    jobs: options.Jobs = None,
) -> None:
    """Find the stretches of each series that are least like any other."""
    from tsmon_reports.series import shapes

    with out.report(f"Discords in {source.file.name}", source.file) as report:
        shapes.discords(report, source.read(), window, count, jobs)


@commands.command()
@reading_options
def forecast(
    source: options.SeriesFile,
    out: options.SeriesOutput,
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
) -> None:
    """Predict the next values of each series, with intervals."""
    from tsmon_reports.series import forecasts

    with out.report(f"Forecast of {source.file.name}", source.file) as report:
        fit = forecasts.fitter(method, period, order, multiplicative, steps)
        forecasts.forecast(report, source.read(), fit, steps, level)
