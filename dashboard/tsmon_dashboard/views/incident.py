"""One incident: its series on one time axis, how it grew, who was told, and what people wrote."""

from collections.abc import Sequence

import streamlit as st

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.alerts.wording import number
from tsmon.incidents.incident import Incident
from tsmon.offline.analysis.summary import counted
from tsmon_dashboard.alerts import triage
from tsmon_dashboard.alerts.alert_list import TONES, show_alerts, state
from tsmon_dashboard.alerts.silences import show_silences
from tsmon_dashboard.session import current
from tsmon_dashboard.ui import place
from tsmon_dashboard.ui.links import TableCell, address, follow, link, show_table
from tsmon_dashboard.ui.widgets import facts, heading, notice, show_chart
from tsmon_dashboard.ui.words import label, lasting
from tsmon_reports.figures.incident import SeriesRow, incident_chart
from tsmon_streams.store.points import EARLIEST, LATEST, read_points
from tsmon_streams.store.queries_alerts import AlertFilter, find_alerts, get_alert
from tsmon_streams.store.queries_health import get_series
from tsmon_streams.store.queries_incidents import IncidentDetail, get_incident

SERIES_SHOWN = 5
ROWS_SHOWN = 10
MOST_ALERTS = 200
_LEAD = 120  # readings before the first series moved
_POINTS = 600
_DELIVERY = {"pending": "Waiting", "held": "Held back", "skipped": "Not told"}


def show() -> None:
    st.fragment(_live, run_every=current().refresh)()


def _live() -> None:
    store = current().store
    if (detail := get_incident(store, place.get("id"))) is None:
        notice("There is no such incident here. It may have been removed with age.", "warning")
        link("See all incidents", "incidents")
        return
    incident = detail.incident
    found = find_alerts(store, AlertFilter(incident=incident.id), MOST_ALERTS, gravest_first=True)
    subject = triage.of_incident(detail, [stored.alert for stored in found])
    lead = get_alert(store, incident.lead)
    heading(incident.subject, level=2)
    triage.show_actions(subject, lead)
    notice(incident.summary, TONES[incident.severity])
    facts(_facts(detail))
    # Parts that come and go have a container each, so that those below keep their places.
    with st.container():
        triage.show_decisions(subject)
        if lead and lead.alert.runbook:
            st.link_button("Runbook", lead.alert.runbook)
        for note in detail.notes:
            notice(note.text if incident.alerts == 1 else f"On {note.series}, {note.text}")
    with st.container():
        _series(detail)
    with st.container():
        heading("Alerts", 2, "Each leads to its evidence and to similar past ones.")
        show_alerts("incident alerts", found[:ROWS_SHOWN])
        if incident.alerts > ROWS_SHOWN:
            link(f"See all {incident.alerts:,}", "alerts", incident=incident.id)
    for column, section in zip(st.columns(2), (_escalations, _told), strict=True):
        with column:
            section(detail)
    with st.container():
        show_silences(subject.monitor, subject.series)


def _facts(detail: IncidentDetail) -> list[tuple[str, ...]]:
    incident, clock = detail.incident, current().clock(detail.incident.timed)
    tiles: list[tuple[str, ...]] = [
        (label(incident.severity), label(incident.kind), incident.severity),
        ("State", state(detail, by=True)),
        ("Raised", clock.text(incident.raised)),
    ]
    if incident.escalated is not None:
        tiles.append(("Escalated", clock.text(incident.escalated)))
    if incident.end is not None and incident.end > incident.start:
        length = nanoseconds(incident.end) - nanoseconds(incident.start)
        tiles.append(("Lasted", lasting(length, incident.timed)))
    if incident.first and len(detail.series) > 1:
        tiles.append(("Moved first", incident.first))
    return [*tiles, ("Monitor", incident.monitor)]


def _series(detail: IncidentDetail) -> None:
    session, incident, parts = current(), detail.incident, detail.series
    clock, several = session.clock(incident.timed), len(parts) > 1
    about = "The most involved first. " * several + "A dotted line marks the first move."
    heading(counted(len(parts), "series"), 2, about)
    chart, table = st.container(), st.container()
    page = place.paged(len(parts), SERIES_SHOWN)
    onset = min(part.first for part in parts if part.alerts)
    since, until = _range(incident, min(part.first for part in parts))
    drawn = []
    rows: list[list[TableCell | str]] = []
    for rank, part in enumerate(parts[page], page.start + 1):
        points = read_points(session.store, incident.monitor, part.series, since, until, _POINTS)
        title = f"{rank}. {part.series}" if several else part.series
        if len(points.batch):
            drawn.append(SeriesRow(title, points, _alerts_of(incident, part.series), part.first))
        listed = get_series(session.store, incident.monitor, part.series)  # a payment's key is not
        own = address("series", monitor=incident.monitor, name=part.series) if listed else None
        rows.append(
            [
                TableCell(title, "name", own),
                TableCell(clock.text(part.first), "short"),
                _order(part.first - onset, incident, part.series),
                TableCell(number(part.score) if part.score else "", "short"),
                TableCell(f"{part.alerts:,}" if part.alerts else "None: it only stirred", "short"),
            ]
        )
    with chart:
        _chart(incident, drawn, page.start)
    with table:
        show_table("ranked", ("Series", "Began to move", "Order", "Score", "Alerts"), rows)


def _range(incident: Incident, moved: int) -> tuple[int, int]:
    ended = None if incident.end is None else nanoseconds(incident.end)
    lead = max(_LEAD * incident.interval, ((ended or moved) - moved) // 2)
    return max(moved - lead, EARLIEST), LATEST if ended is None else min(ended + lead // 2, LATEST)


def _alerts_of(incident: Incident, series: str) -> list[Alert]:
    wanted = AlertFilter(incident=incident.id, monitor=incident.monitor, series=series)
    found = find_alerts(current().store, wanted, MOST_ALERTS, windows=False)
    return [stored.alert for stored in found]


def _order(delay: int, incident: Incident, series: str) -> str:
    if not delay:
        return "First" if series == incident.first else "With the first"
    return f"{lasting(abs(delay), incident.timed)} {'later' if delay > 0 else 'earlier'}"


def _chart(incident: Incident, rows: Sequence[SeriesRow], first: int) -> None:
    session = current()
    if not rows:
        notice("The readings around this incident are no longer stored.")
        return
    figure = incident_chart(rows, session.clock(incident.timed))
    if incident.kind == "transaction":  # nothing lies between two payments
        figure.update_traces({"mode": "markers"}, {"name": "Reading"})
    figure.update_layout(uirevision=f"{incident.id} {first} {session.zone}")
    if clicked := show_chart(figure, "incident series", ["click"]).get("click"):
        follow(address("alert", id=clicked))


def _escalations(detail: IncidentDetail) -> None:
    clock, rises = current().clock(detail.incident.timed), detail.escalations
    first = f"The first {ROWS_SHOWN} of {len(rises):,}." * (len(rises) > ROWS_SHOWN)
    heading("Escalations", 2, first if rises else "None: its alerts are minor or muted.")
    rows = [
        [
            TableCell(clock.text(rise.time), "short"),
            TableCell(label(rise.severity), rise.severity),
            TableCell(rise.series, "summary", address("alert", id=rise.alert_id)),
        ]
        for rise in rises[:ROWS_SHOWN]
    ]
    if rows:
        show_table("escalations", ("When", "To", "By"), rows)


def _told(detail: IncidentDetail) -> None:
    heading("Who was told", 2, "" if detail.told else "No notification of it is on record.")
    rows: list[list[TableCell | str]] = [
        [
            told.receiver,
            f"{label(told.event)}, {counted(told.alerts, 'alert')}",
            _DELIVERY.get(told.status, label(told.status)) + f": {told.detail}" * bool(told.detail),
            TableCell(current().clock().text(told.first_sent) if told.first_sent else "", "short"),
        ]
        for told in detail.told
    ]
    if rows:
        show_table("told", ("Receiver", "Of", "State", "First sent"), rows)
