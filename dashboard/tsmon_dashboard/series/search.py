"""Stretches of stored series that look like one the viewer has selected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.series.preparation import fill_gaps, znormalise
from tsmon.series.subsequences.search import search
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.links import TableCell, address, show_table
from tsmon_dashboard.ui.widgets import heading, notice, show_chart
from tsmon_reports.figures.shapes import overlay
from tsmon_streams.store import Store
from tsmon_streams.store import queries_health as health
from tsmon_streams.store.points import read_points
from tsmon_streams.store.queries_points import latest_points

SHORTEST, LONGEST = 8, 20_000  # readings in a selection
SEARCHED = 1_000_000  # the latest readings, shared among the series searched
MOST_SERIES = 50
MATCHES = 8


@dataclass(frozen=True)
class Subsequence:
    monitor: str
    name: str
    times: Ints
    values: Floats
    likeness: float = 1.0  # the correlation with the selection


def read_selection(store: Store, monitor: str, name: str, since: int, until: int) -> Subsequence:
    batch = read_points(store, monitor, name, since, until, 4 * LONGEST).batch
    values = batch.values[:, 0]
    present = values[np.isfinite(values)]
    if len(present) < SHORTEST or len(values) > LONGEST:
        raise InputError(f"Select a stretch of between {SHORTEST} and {LONGEST:,} readings.")
    if present.min() == present.max():
        raise InputError("That stretch is flat, so it has no shape to look for.")
    return Subsequence(monitor, name, batch.times, fill_gaps(values))


def find_matches(store: Store, selection: Subsequence, among: Sequence[Any]) -> list[Subsequence]:
    """The best matches in some rows of the series table, whatever their level and scale."""
    count = max(SEARCHED // len(among), 2 * len(selection.values))
    found = (match for series in among for match in _matches(store, selection, series, count))
    return sorted(found, key=lambda match: -match.likeness)[:MATCHES]


def _matches(
    store: Store, selection: Subsequence, series: Any, count: int
) -> Iterator[Subsequence]:
    batch = latest_points(store, series, count).batch
    times, values, length = batch.times, batch.values[:, 0], len(selection.values)
    if (series.monitor, series.name) == (selection.monitor, selection.name):
        values[(times >= selection.times[0]) & (times <= selection.times[-1])] = np.nan
    if np.isfinite(values).sum() < length:
        return
    for start, distance in search(selection.values, values, MATCHES):
        rows = slice(start, start + length)
        # A flat window is all zeros once normalised, which would pass for a likeness of a half.
        if np.ptp(values[rows]) > 0:
            likeness = 1 - distance**2 / (2 * length)
            yield Subsequence(
                series.monitor, series.name, times[rows].copy(), values[rows].copy(), likeness
            )


def show_search(series: Any, listed: Sequence[Any], selected: Sequence[int]) -> None:
    """`selected` holds the two ends of a fresh selection. Results stay until the next one."""
    session, state = current(), st.session_state
    if selected:
        try:
            state["selection"] = read_selection(
                session.store, series.monitor, series.name, *selected
            )
        except InputError as error:
            notice(str(error), "warning")
            return
        state["matches"] = {}
    selection: Subsequence | None = state.get("selection")
    if selection is None:
        return
    heading(
        f"Stretches like {selection.name} from {session.written(int(selection.times[0]))}", level=2
    )
    own = health.get_series(session.store, selection.monitor, selection.name)
    others = [
        row for row in listed if (row.monitor, row.name) != (selection.monitor, selection.name)
    ]
    others = others[: MOST_SERIES - 1]
    wide = bool(others) and st.toggle(f"Also search {len(others)} more series of the list above")
    if wide not in state["matches"]:
        with st.spinner("Searching"):
            among = [*([own] if own else []), *(others if wide else [])]
            state["matches"][wide] = find_matches(session.store, selection, among) if among else []
    _show_matches(selection, state["matches"][wide])


def _show_matches(selection: Subsequence, matches: list[Subsequence]) -> None:
    if not matches:
        notice("No other stretch of this length is stored. Select a shorter one.")
        return
    rows = []
    for match in matches:
        first, last = int(match.times[0]), int(match.times[-1])
        limits = {"since": first - (last - first), "until": last + (last - first)}
        link = address("series", monitor=match.monitor, name=match.name, **limits)
        began = TableCell(current().written(first), "short")
        rows.append(
            [
                TableCell(match.name, "name", link),
                began,
                TableCell(f"{match.likeness:.2f}", "short"),
            ]
        )
    left, right = st.columns(2, gap="large")
    with left:
        curves = [znormalise(match.values) for match in matches]
        figure = overlay(znormalise(selection.values), curves, ("Selected", "Matches"), height=320)
        show_chart(figure, "matches chart")
    with right:
        show_table("matches table", ("Series", "From", "Likeness (1 is the same shape)"), rows)
