"""Starting, showing and ending silences, each with the series that it matches."""

import glob
import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import partial

import streamlit as st

from tsmon.offline.analysis.summary import counted, some
from tsmon.options import Duration
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.dialogs import dialog
from tsmon_dashboard.ui.links import TableCell, show_table
from tsmon_dashboard.ui.widgets import heading, notice
from tsmon_streams.store import queries_triage as triage
from tsmon_streams.store.queries_health import known_series

LENGTHS = {"1 hour": "1h", "4 hours": "4h", "1 day": "1d", "1 week": "1w", "30 days": "30d"}


def _matching(known: Iterable[tuple[str, str]], monitor: str | None, pattern: str) -> list[str]:
    return sorted(
        name for own, name in known if monitor in (None, own) and fnmatchcase(name, pattern)
    )


def _listed(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'series')}: {some(names)}"


@dialog("Silence notifications")
def ask_silence(monitor: str | None = None, names: Sequence[str] = ()) -> None:
    """The pattern that is offered covers `names`."""
    session = current()
    known = known_series(session.store)
    st.text("Nobody is notified of the series that match. Their alerts are still raised and shown.")
    start = os.path.commonprefix(names)  # noqa: RUF071, as these are no paths
    offered = glob.escape(start) + "*" * (len(names) > 1)
    pattern = st.text_input("Series", offered, 500, help="Use `*` for any text, as in `line-2/*`.")
    monitors = [None, *sorted({own for own, _ in known})]
    first = monitors.index(monitor) if monitor in monitors else 0
    monitor = st.selectbox("Of", monitors, first, lambda name: name or "Every monitor")
    length = st.selectbox("For", list(LENGTHS))
    reason = st.text_input("Reason", max_chars=200, placeholder="Planned maintenance")
    if not _matching(known, monitor, pattern):  # then spaces around it are a slip
        pattern = pattern.strip()
    if st.button("Start silence", type="primary") and pattern:
        lasting = Duration.parse(LENGTHS[length])
        triage.add_silence(session.store, monitor, pattern, lasting, reason, session.user)
        st.rerun()
    if not pattern:
        notice("Type a series' name, or a pattern.")
    elif matched := _matching(known, monitor, pattern):
        notice(f"It matches {_listed(matched)}.")
    else:
        notice("It matches no series so far.", "warning")


def show_silences(monitor: str | None = None, names: Sequence[str] = ()) -> None:
    """The silences now in force: all of them, or those that cover any of a monitor's series."""
    session = current()
    silences = [
        row
        for row in triage.running_silences(session.store)
        if monitor is None or _matching(((monitor, n) for n in names), row.monitor, row.series)
    ]
    if not silences:
        return
    heading("Silenced", level=2)
    known = known_series(session.store)
    rows = [
        [
            TableCell(row.series, "name"),
            row.monitor or "Every monitor",
            TableCell(_listed(matched), "summary")
            if (matched := _matching(known, row.monitor, row.series))
            else TableCell("Matches no series", "warning"),
            TableCell(f"Until {session.clock().text(row.ends)}", "short"),
            row.comment or "",
            row.author or "",
        ]
        for row in silences
    ]
    columns = ("Pattern", "Of", "Matches", "Lasts", "Reason", "By")
    ids = [str(row.id) for row in silences]
    ticked = [int(each) for each in show_table("silences", columns, rows, ids) if each in ids]
    end = partial(triage.end_silences, session.store, ticked)
    st.button("End the ticked silences", on_click=end, disabled=not ticked)
