"""The options that several `tsmon table` commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import tsmon
from tsmon.errors import InputError
from tsmon_cli import console
from tsmon_cli.option_groups import option

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table: CSV, ARFF, Parquet, JSON or Excel.")
]
Method = Annotated[
    str, option("--method -m METHOD", "A name from `tsmon table list`, or 'name(setting=3)'.")
]
Settings = Annotated[
    list[str] | None, option("--set NAME=VALUE", "A setting of the method. May be repeated.")
]
Steps = Annotated[
    list[str] | None,
    option(
        "--step -s STEP", "A step of preparation, such as 'pca(n_components=3)'. May be repeated."
    ),
]
Ignore = Annotated[
    list[str] | None, option("--ignore COLUMN", "A column to leave out. May be repeated.")
]
Output = Annotated[
    Path | None, option("--output -o OUT", "Write CSV, JSON Lines, Parquet or ARFF, by suffix.")
]
Report = Annotated[Path | None, option("--report OUT.html", "Write a report with charts.")]
Jobs = Annotated[int | None, option("--jobs -j N", "Cores to use; all by default.", min=1)]


@dataclass
class TableFile:
    file: File
    fields: Any  # from the `table_options` decorator
    ignore: Ignore = None
    nominal: Annotated[
        list[str] | None,
        option("--nominal COLUMN", "A column whose numbers are categories. May be repeated."),
    ] = None
    ordinal: Annotated[
        list[str] | None,
        option("--ordinal COLUMN=A,B,C", "A column's categories, lowest first. May be repeated."),
    ] = None

    def read(self) -> Any:
        """The file as a DataFrame."""
        from tsmon.columns import as_frame, require_columns, with_kinds

        console.announce_compiling()
        frame = tsmon.io.read_table(self.file, self.fields)
        for warning in frame.attrs.pop("warnings", []):
            console.note(warning)
        if frame.empty:
            raise InputError(f"{self.file} has no rows.")
        frame = as_frame(frame)
        require_columns(frame, self.ignore or [])
        orders = {}
        for text in self.ordinal or []:
            name, _, categories = text.partition("=")
            orders[name] = [category.strip() for category in categories.split(",") if categories]
        return with_kinds(frame.drop(columns=self.ignore or []), self.nominal or [], orders)
