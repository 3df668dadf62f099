"""The options that several `tsmon series` commands share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import tsmon
from tsmon.errors import InputError
from tsmon_cli import console
from tsmon_cli.option_groups import option
from tsmon_cli.outputs import check_outputs, check_page_name

if TYPE_CHECKING:
    from tsmon_reports.series.inputs import Series
    from tsmon_reports.series.report import Report

_ROWS_SHOWN = 40

LayoutName = Literal["auto", "columns", "rows", "ucr"]
MetricName = Literal["dtw", "euclidean", "znormalised", "sbd", "edit", "mindist"]
FormName = Literal["sax", "paa", "dft", "wavelet"]

File = Annotated[Path, typer.Argument(metavar="FILE", help="The series; - is standard input.")]
Layout = Annotated[
    LayoutName,
    option(
        "", "A reading a row (columns), a series a row (rows), or that with its class first (ucr)."
    ),
]
Jobs = Annotated[int | None, option("N", "Threads; all cores by default.", min=1)]
Count = Annotated[int, option("-k --count N", "How many to find.", min=1)]
Window = Annotated[
    int | None, option("N", "A shape's length in points; or else the period.", min=2)
]
Metric = Annotated[MetricName, option("", "The distance between two series.")]
Radius = Annotated[str | None, option("R", "How far DTW may warp: points, or a share such as 10%.")]
Form = Annotated[FormName | None, option("", "Compare this representation of each series.")]
Size = Annotated[int, option("N", "Coefficients or letters in a form.", min=1)]
Alphabet = Annotated[int, option("N", "SAX's number of letters.", min=2, max=26)]
WaveletName = Annotated[str, option("NAME", "A wavelet, such as haar or db4.")]
Label = Annotated[str | None, option("COLUMN", "The column of each series' class.")]
Normalise = Annotated[bool, option("", "Ignore level and scale, by z-normalising.")]


@dataclass
class SeriesFile:
    file: File
    fields: Any
    layout: Layout = "auto"
    only: list[str] | None = option("--series NAME", "Use only this series. May be repeated.", None)

    def read(self) -> "list[Series]":
        from tsmon_reports.series.inputs import read_series

        return read_series(console.note, self.file, self.fields, self.layout, self.only)


@dataclass
class SeriesOutput:
    output: Path | None = option("OUT", "Write the table as CSV, JSON Lines or Parquet.", None)
    plot: Path | None = option("OUT.html", "Write a page of charts.", None)

    @contextmanager
    def report(self, title: str, *inputs: Path | None) -> Iterator["Report"]:
        """A report for a job to fill, which is then written and printed."""
        from tsmon_reports.series.report import Report, written_rows

        check_outputs(inputs, self.plot, table=self.output)
        check_page_name("--plot", self.plot)
        console.announce_compiling()
        yield (report := Report(console.note, console.progress, charted=bool(self.plot)))
        table = report.table()
        if self.output:
            tsmon.io.write_table(table, self.output)
        if self.plot:
            report.page(title).write(self.plot)
        for line in report.lines:
            console.say(line)
        if not (count := len(table["series"])):
            console.say("Nothing found.")
        elif self.output:
            console.say(f"Wrote {count:,} rows to {self.output}")
        else:
            console.show_table(list(table), written_rows(table, _ROWS_SHOWN))
            if count > _ROWS_SHOWN:
                console.note(f"{count - _ROWS_SHOWN:,} more rows. --output OUT writes them all.")


def parse_radius(text: str | None, metric: str) -> float | None:
    """
    >>> parse_radius("12", "dtw"), parse_radius("10%", "dtw"), parse_radius("100%", "dtw")
    (12.0, 0.1, None)
    """
    if text is None:
        return None
    if metric != "dtw":
        raise InputError("--radius limits warping, so it needs --metric dtw.")
    if not re.fullmatch(r"\d*\.?\d+%?", text):
        raise InputError(f"--radius is a number of points or a share such as 10%, not {text!r}.")
    if not text.endswith("%"):
        return float(text)
    return float(text[:-1]) / 100 if float(text[:-1]) < 100 else None
