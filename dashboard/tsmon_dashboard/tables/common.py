"""What the jobs of the Tables page share: the upload, a choice of method, and showing a result."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import pandas as pd
import streamlit as st

from tsmon.columns import as_frame
from tsmon.io import table_bytes
from tsmon.io.fields import Fields
from tsmon.io.source import Upload
from tsmon.io.table import ParsedTable, open_table
from tsmon.offline.progress import Progress
from tsmon.tables.catalogue import entries, find, parameters
from tsmon.tables.recipes import Recipe, parse_recipe
from tsmon_dashboard.ui import widgets
from tsmon_dashboard.ui.forms import kept
from tsmon_dashboard.ui.jobs import run_job, told_cancelled
from tsmon_dashboard.ui.visit import visit
from tsmon_dashboard.uploads.reading import in_form_words
from tsmon_reports.document import Document, cell_text, written
from tsmon_reports.page import Page

Result = TypeVar("Result")


@dataclass
class Uploaded:
    """A file, which is read as a table only if a job asks, and each job's latest result."""

    file: Upload
    fields: Fields
    has_baskets: bool
    results: dict[str, tuple[object, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def table(self) -> ParsedTable:
        table = open_table(self.file, self.fields)
        self.warnings = table.warnings()
        return table

    @property
    def frame(self) -> pd.DataFrame:
        return as_frame(self.table.frame)

    def result(
        self,
        job: str,
        choices: object,
        work: Callable[[Progress], Result],
        button: str | None = "Run",
    ) -> Result | None:
        """What `work` gave for these choices. It waits for a press of any button."""
        pressed = button is None or st.button(button, type="primary", key=f"run {job}")
        if pressed or (job in self.results and self.results[job][0] == choices):
            return remembered(job, choices, work, self.results)
        told_cancelled(job)
        return None


def remembered(
    job: str,
    choices: object,
    work: Callable[[Progress], Result],
    results: dict[str, tuple[object, Any]] | None = None,
) -> Result:
    """Run a job, unless its result in `results`, or the visit's, is for these choices."""
    if results is None:
        results = visit().setdefault("results", {})
    with st.container():
        if job not in results or results[job][0] != choices:
            results[job] = choices, run_job(job, work, interrupts=True)
    return cast(Result, results[job][1])


def choose_method(task: str, default: str) -> Recipe:
    """A method of the catalogue with its settings, for `catalogue.build`."""
    names = [entry.name for entry in entries(task)]
    left, right = st.columns(2)
    name = kept(
        left.selectbox,
        "Method",
        names,
        names.index(default),
        format_func=lambda name: f"{name}: {find(name).summary}",
        of=default,
    )
    known = ", ".join(f"{name}={value!r}" for name, value in parameters(find(name), task).items())
    settings = kept(
        right.text_input,
        "Settings",
        placeholder="name=value, name=value",
        help=widgets.literal(known or "It has none."),
        of=name,
    )
    return parse_recipe(f"{name}({settings})")


class StreamlitDocument:
    """A Document that draws on the dashboard."""

    def __init__(self, key: str) -> None:
        self._key, self._figures = key, 0

    def heading(self, text: str, level: int = 2) -> None:
        widgets.heading(text, level + 1)

    def text(self, text: str) -> None:
        st.text(in_form_words(text))

    def code(self, text: str) -> None:
        st.code(text, language=None, height=480 if text.count("\n") > 24 else "content")

    def facts(self, facts: Iterable[tuple[str, object]]) -> None:
        widgets.facts((label, written(value)) for label, value in facts)

    def table(self, columns: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        # Columns go by position, since users' names may repeat one of ours.
        frame = pd.DataFrame(list(rows), columns=[f"c{at}" for at in range(len(columns))])
        mixed = {name: frame[name].map(cell_text) for name in frame if frame[name].dtype == object}
        labels: dict[str, Any] = dict(zip(frame.columns, map(str, columns), strict=True))
        for name, values in frame.select_dtypes("float").items():
            if values.abs().between(0, 1e-6, "neither").any():  # or all its zeros are written out
                labels[name] = st.column_config.NumberColumn(labels[name], format="scientific")
        st.dataframe(frame.assign(**mixed), hide_index=True, column_config=labels, placeholder="")

    def figure(self, figure: Any) -> None:
        self._figures += 1
        widgets.show_chart(figure, f"{self._key} figure {self._figures}")


def show_result(
    title: str,
    lay_out: Callable[[Document], None],
    key: str,
    rows: Callable[[], pd.DataFrame] | None = None,
) -> None:
    """Draw a result, under buttons that download it as a report, and its `rows` as CSV."""

    def report() -> str:
        page = Page(title, in_form_words)
        lay_out(page)
        return page.html()

    with st.container(horizontal=True):
        download("Download the report", report, f"{key}.html")
        if rows is not None:
            download("Download as CSV", lambda: table_bytes(rows()), f"{key}.csv")
    lay_out(StreamlitDocument(key))


def download(label: str, content: Callable[[], str | bytes], name: str) -> None:
    st.download_button(label, content, name, key=f"download {name}", on_click="ignore")
