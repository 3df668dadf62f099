"""One result, told three ways: on the terminal, as a table in a file, and as a page of charts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tsmon.errors import InputError
from tsmon.io.writer import TableWriter, write_table
from tsmon.series.jobs import Progress, stage
from tsmon_cli import console
from tsmon_cli.series.inputs import Series

ROWS_SHOWN, ROWS_ON_PAGE, MOST_SECTIONS = 40, 1000, 30


class Report:
    """Made before the work, so that an output that cannot be written is refused at once."""

    def __init__(
        self, title: str, output: Path | None, plot: Path | None, *inputs: Path | None
    ) -> None:
        read = [path for path in inputs if path and path.exists()]
        for path in filter(None, (output, plot)):
            if path.exists() and any(map(path.samefile, read)):
                raise InputError(f"{path} is also an input. Write to another file.")
        if output:
            TableWriter(output)
        if plot and (plot.suffix.lower() not in (".html", ".htm") or not plot.parent.is_dir()):
            raise InputError(
                f"{plot}: --plot needs a name that ends in .html, in a folder that exists."
            )
        self._title, self._output, self._plot = title, output, plot
        self._lines: list[str] = []
        self._parts: list[dict[str, Any]] = []
        self._sections: list[tuple[str, Sequence[Any]]] = []
        console.announce_compiling()

    def say(self, line: str) -> None:
        self._lines.append(line)

    def add_rows(self, **columns: Any) -> None:
        """A single value is repeated down its column, and a column of None is left out."""
        given = {name: cells for name, cells in columns.items() if cells is not None}
        arrays = np.broadcast_arrays(*map(np.atleast_1d, given.values()))
        if arrays[0].size:
            self._parts.append(dict(zip(given, arrays, strict=True)))

    def add_charts(self, heading: str, draw: Callable[[ModuleType], Sequence[Any]]) -> None:
        """`draw` is given `series_charts`, which loads Plotly, and so only if there is a page."""
        if self._plot and len(self._sections) < MOST_SECTIONS:
            from tsmon_cli.series import charts as series_charts

            self._sections.append((heading, draw(series_charts)))

    def each(
        self, label: str, series: Sequence[Series], job: Callable[[Series, Progress], None]
    ) -> None:
        """Do a job on each series. One that does not suit it is passed over, unless none does."""
        failures = []
        with console.progress(label) as advance:
            for number, one in enumerate(series):
                advance(number / len(series))
                try:
                    job(one, stage(advance, number, len(series)))
                except InputError as error:
                    failures.append(f"{one.name}: {error}")
        if len(failures) == len(series):
            raise InputError(failures[0])
        for failure in failures:
            console.note(f"Passed over {failure}")

    def deliver(self) -> None:
        parts = self._parts or [{"series": np.empty(0, str)}]
        table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        count = len(table["series"])
        if self._output:
            write_table(table, self._output)
        if self._plot:
            self._write_page(self._plot, table, count)
        for line in self._lines:
            console.say(line)
        if not count:
            console.say("Nothing found.")
        elif self._output:
            console.say(f"Wrote {count:,} rows to {self._output}")
        else:
            console.show_table(list(table), _rows(table, ROWS_SHOWN))
            if count > ROWS_SHOWN:
                console.note(f"{count - ROWS_SHOWN:,} more rows. --output OUT writes them all.")

    def _write_page(self, path: Path, table: dict[str, Any], count: int) -> None:
        from tsmon_reports.page import Page

        page = Page(self._title)
        for line in self._lines[:ROWS_SHOWN]:
            page.text(line)
        for heading, figures in self._sections:
            page.heading(heading)
            for figure in figures:
                page.figure(figure)
        page.heading("Results" if count <= ROWS_ON_PAGE else f"The first {ROWS_ON_PAGE:,} results")
        page.table(list(table), _rows(table, ROWS_ON_PAGE))
        page.write(path)


def moments(series: Series, rows: Any) -> Any:
    """The times of some points for a table, or None if the series has no times."""
    return (
        series.times[np.asarray(rows, np.int64)].astype("datetime64[ns]") if series.timed else None
    )


def _rows(table: dict[str, Any], most: int) -> Iterator[tuple[str, ...]]:
    return zip(*(_written(cells[:most]) for cells in table.values()), strict=True)


def _written(cells: Any) -> list[str]:
    if cells.dtype.kind == "M":
        whole_seconds = (cells == cells.astype("datetime64[s]")).all()
        return list(np.datetime_as_string(cells, "s" if whole_seconds else "us", "UTC"))
    if cells.dtype.kind == "f":
        return [f"{cell:.0f}" if 1e6 <= abs(cell) < 1e15 else f"{cell:.6g}" for cell in cells]
    return [str(cell) for cell in cells]
