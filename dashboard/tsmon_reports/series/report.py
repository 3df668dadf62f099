"""The result of a job on series: some lines, a table and, for a page, charts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from tsmon.errors import InputError
from tsmon.series.jobs import Progress, stage
from tsmon_reports.series.inputs import Note, Series

if TYPE_CHECKING:
    from tsmon_reports.page import Page

LINES_ON_PAGE, ROWS_ON_PAGE, MOST_SECTIONS = 40, 1000, 30


@dataclass
class Report:
    """`note` is told remarks as they come, and `progress` opens a bar with a label."""

    note: Note
    progress: Callable[[str], AbstractContextManager[Callable[[float], None]]]
    charted: bool
    lines: list[str] = field(default_factory=list)
    _parts: list[dict[str, Any]] = field(default_factory=list)
    _sections: list[tuple[str, Sequence[Any]]] = field(default_factory=list)

    def say(self, line: str) -> None:
        self.lines.append(line)

    def add_rows(self, **columns: Any) -> None:
        """A single value is repeated down its column, and a column of None is left out."""
        given = {name: cells for name, cells in columns.items() if cells is not None}
        arrays = np.broadcast_arrays(*map(np.atleast_1d, given.values()))
        if arrays[0].size:
            self._parts.append(dict(zip(given, arrays, strict=True)))

    def add_charts(self, heading: str, draw: Callable[[ModuleType], Sequence[Any]]) -> None:
        """`draw` is given `charts`, which loads Plotly, and so only if there is a page."""
        if self.charted and len(self._sections) < MOST_SECTIONS:
            from tsmon_reports.series import charts

            self._sections.append((heading, draw(charts)))

    def each(
        self, label: str, series: Sequence[Series], job: Callable[[Series, Progress], None]
    ) -> None:
        """Do a job on each series. One that does not suit it is passed over, unless none does."""
        failures = []
        with self.progress(label) as advance:
            for number, one in enumerate(series):
                advance(number / len(series))
                try:
                    job(one, stage(advance, number, len(series)))
                except InputError as error:
                    failures.append(f"{one.name}: {error}")
        if len(failures) == len(series):
            raise InputError(failures[0])
        for failure in failures:
            self.note(f"Passed over {failure}")

    def table(self) -> dict[str, Any]:
        parts = self._parts or [{"series": np.empty(0, str)}]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def page(self, title: str) -> "Page":
        from tsmon_reports.page import Page

        page, table = Page(title), self.table()
        count = len(table["series"])
        for line in self.lines[:LINES_ON_PAGE]:
            page.text(line)
        for heading, figures in self._sections:
            page.heading(heading)
            for figure in figures:
                page.figure(figure)
        page.heading("Results" if count <= ROWS_ON_PAGE else f"The first {ROWS_ON_PAGE:,} results")
        page.table(list(table), written_rows(table, ROWS_ON_PAGE))
        return page


def moments(series: Series, rows: Any) -> Any:
    """The times of some points for a table, or None if the series has no times."""
    return (
        series.times[np.asarray(rows, np.int64)].astype("datetime64[ns]") if series.timed else None
    )


def written_rows(table: dict[str, Any], most: int) -> Iterator[tuple[str, ...]]:
    return zip(*(_written(cells[:most]) for cells in table.values()), strict=True)


def _written(cells: Any) -> list[str]:
    if cells.dtype.kind == "M":
        whole_seconds = (cells == cells.astype("datetime64[s]")).all()
        return list(np.datetime_as_string(cells, "s" if whole_seconds else "us", "UTC"))
    if cells.dtype.kind == "f":
        return [f"{cell:.0f}" if 1e6 <= abs(cell) < 1e15 else f"{cell:.6g}" for cell in cells]
    return [str(cell) for cell in cells]
