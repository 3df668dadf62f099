"""The options that several `tsmon series` commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

LayoutName = Literal["auto", "columns", "rows", "ucr"]
MetricName = Literal["dtw", "euclidean", "znormalised", "sbd", "edit", "mindist"]
FormName = Literal["sax", "paa", "dft", "wavelet"]

File = Annotated[Path, typer.Argument(metavar="FILE", help="The series; - is standard input.")]
Layout = Annotated[
    LayoutName,
    typer.Option(
        help="A reading a row (columns), a series a row (rows), or that with its class first (ucr)."
    ),
]
Only = Annotated[
    list[str] | None,
    typer.Option("--series", metavar="NAME", help="Use only this series. May be repeated."),
]
Output = Annotated[
    Path | None, typer.Option(metavar="OUT", help="Write the table as CSV, JSON Lines or Parquet.")
]
Plot = Annotated[Path | None, typer.Option(metavar="OUT.html", help="Write a page of charts.")]
Jobs = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Threads; all cores by default.")
]
Count = Annotated[int, typer.Option("-k", "--count", metavar="N", min=1, help="How many to find.")]
Window = Annotated[
    int | None,
    typer.Option(metavar="N", min=2, help="A shape's length in points; or else the period."),
]
Metric = Annotated[MetricName, typer.Option(help="The distance between two series.")]
Radius = Annotated[
    str | None,
    typer.Option(metavar="R", help="How far DTW may warp: points, or a share such as 10%."),
]
Form = Annotated[FormName | None, typer.Option(help="Compare this representation of each series.")]
Size = Annotated[int, typer.Option(metavar="N", min=1, help="Coefficients or letters in a form.")]
Alphabet = Annotated[int, typer.Option(metavar="N", min=2, max=26, help="SAX's number of letters.")]
WaveletName = Annotated[str, typer.Option(metavar="NAME", help="A wavelet, such as haar or db4.")]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column of each series' class.")
]
Normalise = Annotated[bool, typer.Option(help="Ignore level and scale, by z-normalising.")]
