"""`tsmon series transform`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tsmon.arrays import Floats
from tsmon.series.forms.choice import Form
from tsmon.series.forms.symbolic import SAX, reduce_numerosity
from tsmon.series.jobs import Progress
from tsmon.series.preparation import resample, znormalise
from tsmon_reports.series.inputs import Series, filled
from tsmon_reports.series.report import Report, moments


def prepare(report: Report, series: Sequence[Series], length: int | None) -> None:
    """Resample to `length` points, or with no length z-normalise."""

    def job(one: Series, _: Progress) -> None:
        if length:
            places = resample(one.times - one.times[0], length).round().astype(np.int64)
            new = replace(
                one, times=one.times[0] + places, values=resample(filled(one, report.note), length)
            )
        else:
            known, scores = np.isfinite(one.values), np.full(len(one.values), np.nan)
            scores[known] = znormalise(one.values[known])
            new = replace(one, values=scores)
        rows = np.arange(len(new.values))
        report.add_rows(series=one.name, point=rows, timestamp=moments(new, rows), value=new.values)
        report.add_charts(one.name, lambda charts: [charts.curves(new, {"Result": new.values})])

    report.each("Transforming", series, job)


def transform(report: Report, series: Sequence[Series], form: Form, normalise: bool) -> None:
    def job(one: Series, _: Progress) -> None:
        values = filled(one, report.note)
        values = znormalise(values) if normalise or isinstance(form, SAX) else values
        code = form.transform(values)
        report.add_rows(series=one.name, label=one.label, **_columns(form, code[None]))

        def draw(charts: Any) -> list[Any]:
            rebuilt = form.reconstruct(code, len(values))
            return [charts.curves(one, {"Series": values, "Reconstruction": rebuilt})]

        report.add_charts(one.name, draw)

    report.each("Transforming", series, job)


def slide(
    report: Report,
    series: Sequence[Series],
    form: Form,
    window: int,
    step: int,
    normalise: bool,
    reduce: bool,
) -> None:
    def job(one: Series, _: Progress) -> None:
        codes: Any
        if isinstance(form, SAX):
            codes = form.sliding(one.values, window, step)
        else:
            codes = form.sliding(one.values, window, step, normalise)
        kept = reduce_numerosity(codes) if reduce else np.arange(len(codes))
        codes, starts = codes[kept], kept * step
        times = moments(one, starts)
        report.add_rows(series=one.name, start=starts, timestamp=times, **_columns(form, codes))

        def draw(charts: Any) -> list[Any]:
            shown: Floats = codes[:, :4].astype(float)
            if isinstance(form, SAX):
                shown[shown >= form.alphabet] = np.nan
            first = {f"c{number}": column for number, column in enumerate(shown.T)}
            return [charts.curves(one, {"Series": one.values}), charts.curves(one, first, starts)]

        report.add_charts(one.name, draw)

    report.each("Transforming", series, job)


def _columns(form: Form, codes: Any) -> dict[str, Any]:
    if isinstance(form, SAX):
        return {"word": form.words(codes)}
    return {f"c{number}": column for number, column in enumerate(codes.T)}
