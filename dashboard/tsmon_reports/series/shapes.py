"""`tsmon series search`, `motifs` and `discords`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import tsmon
from tsmon.arrays import Floats
from tsmon.errors import InputError
from tsmon.series.forecasting.periods import find_period
from tsmon.series.jobs import Progress
from tsmon.series.subsequences.profile import MatrixProfile, matrix_profile
from tsmon.series.subsequences.search import Match
from tsmon_reports.series.inputs import Series, filled
from tsmon_reports.series.report import Report, moments

_SHORTEST_SHAPE = 8


def search(
    report: Report, series: Sequence[Series], query: Series | slice, count: int, **options: Any
) -> None:
    """The best matches in all the series. A query may be a stretch of the only series."""
    own = query if isinstance(query, slice) else slice(0)
    shape = filled(_subsequence(series, query) if isinstance(query, slice) else query, report.note)
    found: list[tuple[Match, Series]] = []

    def job(one: Series, progress: Progress) -> None:
        values = one.values.copy()
        values[own] = np.nan
        matches = tsmon.series.search(shape, values, count, progress=progress, **options)
        found.extend((match, one) for match in matches)

    report.each("Searching", series, job)
    found = sorted(found, key=lambda pair: pair[0].distance)[:count]
    for rank, (match, one) in enumerate(found, 1):
        _add_windows(report, one, [match.start], len(shape), rank=rank, distance=match.distance)
    curves = [one.values[match.start :][: len(shape)] for match, one in found]
    names, normalise = ("Query", "Matches"), options["normalise"]
    report.add_charts("Shapes", lambda charts: [charts.family(shape, curves, names, normalise)])

    def draw_in(one: Series) -> None:
        starts = {"Match": [match.start for match, owner in found if owner is one]}
        if own.stop:
            starts["Query"] = [own.start]
        if starts["Match"]:
            report.add_charts(one.name, lambda charts: [charts.windows(one, starts, len(shape))])

    for one in series:
        draw_in(one)


def motifs(
    report: Report, series: Sequence[Series], window: int | None, count: int, jobs: int | None
) -> None:
    def job(one: Series, progress: Progress) -> None:
        profile = _profile(report, one, window, jobs, progress)
        size = profile.window
        found = tsmon.series.motifs(one.values, size, count, profile=profile)
        for rank, motif in enumerate(found, 1):
            _add_windows(report, one, motif.starts, size, motif=rank, pair_distance=motif.distance)

        def draw(charts: Any) -> list[Any]:
            groups = {f"Motif {rank}": motif.starts for rank, motif in enumerate(found, 1)}
            figures = [charts.windows(one, groups, size)]
            for name, starts in groups.items():
                first, *rest = (one.values[start : start + size] for start in starts)
                figures.append(charts.family(first, rest, (name, "Repeats"), True))
            return figures

        report.add_charts(one.name, draw)

    report.each("Comparing windows", series, job)


def discords(
    report: Report, series: Sequence[Series], window: int | None, count: int, jobs: int | None
) -> None:
    def job(one: Series, progress: Progress) -> None:
        profile = _profile(report, one, window, jobs, progress)
        size = profile.window
        found = tsmon.series.discords(one.values, size, count, profile=profile)
        for rank, (start, distance, nearest) in enumerate(found, 1):
            _add_windows(report, one, [start], size, rank=rank, distance=distance, nearest=nearest)

        def draw(charts: Any) -> list[Any]:
            groups = {f"Discord {rank}": [each.start] for rank, each in enumerate(found, 1)}
            gaps: Floats = np.where(np.isinf(profile.distances), np.nan, profile.distances)
            below = charts.curves(one, {"Distance to the nearest match": gaps}, slice(len(gaps)))
            return [charts.windows(one, groups, size), below]

        report.add_charts(one.name, draw)

    report.each("Comparing windows", series, job)


def _subsequence(series: Sequence[Series], rows: slice) -> Series:
    if len(series) > 1:
        raise InputError(f"--start needs one series, not {len(series)}. Choose it with --series.")
    if rows.stop > len(series[0].values):
        raise InputError(f"The query runs past the series' {len(series[0].values)} points.")
    return replace(series[0], times=series[0].times[rows], values=series[0].values[rows])


def _profile(
    report: Report, one: Series, window: int | None, jobs: int | None, progress: Progress
) -> MatrixProfile:
    if window is None:
        if (period := find_period(one.values)) is None:
            raise InputError("There is no period to take a shape's length from. Give --window N.")
        window = period * -(-_SHORTEST_SHAPE // period)
        report.say(f"{one.name} repeats every {period} points, so the window is {window}.")
    return matrix_profile(one.values, window, n_jobs=jobs, progress=progress)


def _add_windows(
    report: Report, one: Series, starts: Sequence[int], size: int, **facts: Any
) -> None:
    first, last = moments(one, starts), moments(one, np.add(starts, size - 1))
    report.add_rows(series=one.name, start=starts, start_time=first, end_time=last, **facts)
