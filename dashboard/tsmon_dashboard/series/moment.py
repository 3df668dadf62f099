"""Why one moment of a series did or did not alert."""

import time

import streamlit as st

from tsmon.alerts.wording import number
from tsmon.offline.explain.explanation import Explanation
from tsmon_dashboard.session import current
from tsmon_dashboard.ui import place
from tsmon_dashboard.ui.links import TableCell, address, show_table
from tsmon_dashboard.ui.widgets import facts, heading, notice, remark, show_chart
from tsmon_dashboard.ui.words import label
from tsmon_reports.figures.explanation import parts_chart
from tsmon_streams.explain import explain_stored

_FRESH = 60  # seconds; it replays the series, which is too much for every refresh


def show_moment(monitor: str, name: str, at: int) -> None:
    session = current()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        heading(f"At {session.written(at)}", level=2)
        st.button("Close", on_click=lambda: place.put(at=None), type="tertiary")
    asked = monitor, name, at, session.zone, time.monotonic() // _FRESH
    if st.session_state.get("explained", (None,))[0] != asked:
        with st.spinner("Working out why"):
            found = explain_stored(session.store, name, at, monitor, written=session.written)
        st.session_state["explained"] = asked, found
    _show(st.session_state["explained"][1])


def _show(found: Explanation) -> None:
    notice("\n".join(reason.text for reason in found.reasons))
    facts(_facts(found))
    if found.alerts:
        rows = [
            [
                TableCell(label(alert.severity), alert.severity),
                TableCell(alert.summary, href=address("alert", id=alert.id)),
            ]
            for alert in found.alerts
        ]
        show_table("alerts of the moment", ("Severity", "Alert"), rows)
    if parts := {name: part for name, part in found.parts.items() if part is not None}:
        about = "The dotted line, at 1, is enough to alert at the usual sensitivity."
        heading("Each detector's score", about=about)
        show_chart(parts_chart(parts, 1), "parts of the moment")
    for note in found.notes:
        remark(note.replace("--whole", "tsmon explain --whole"))


def _facts(found: Explanation) -> list[tuple[str, str]]:
    tiles = []
    if reading := found.reading:
        title = "Reading" if reading.time == found.at else f"Reading at {found.when(reading.time)}"
        tiles.append((title, "Empty" if reading.value is None else f"{reading.value:,.15g}"))
        if reading.low is not None and reading.high is not None:
            ends = (number(end, reading.high - reading.low) for end in (reading.low, reading.high))
            tiles.append(("Expected", " to ".join(ends)))
        if reading.score is not None:
            tiles.append(("Score", f"{reading.score:.3f}"))
    rule = ", ".join(f"{key} = {value}" for key, value in found.rule.items())
    return [
        *tiles,
        ("Alerts from a score of", f"{found.threshold:.3g}"),
        ("Rule", rule or "Defaults"),
    ]
