"""Acknowledging, accepting, judging, naming, noting and unmuting: an alert, or a whole incident."""

import glob
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from tsmon.alerts.alert import Alert
from tsmon.incidents.incident import Incident
from tsmon.monitors.naming.signature import can_be_muted, can_be_named
from tsmon.offline.analysis.summary import counted
from tsmon_dashboard.alerts.silences import ask_silence
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.dialogs import dialog
from tsmon_dashboard.ui.links import link
from tsmon_dashboard.ui.widgets import notice
from tsmon_streams.store import feedback
from tsmon_streams.store import queries_incidents as incidents
from tsmon_streams.store import queries_triage as triage
from tsmon_streams.store.queries_alerts import AlertFilter, StoredAlert, count_alerts

LONGEST_NAME = 80


@dataclass(frozen=True)
class Subject:
    """What the buttons act on, and how."""

    monitor: str
    series: Sequence[str]
    alerts: Sequence[Alert]
    unacknowledged: int  # of its alerts
    is_acknowledged: bool
    verdict: bool | None
    is_settled: bool
    acknowledge: Callable[[], None]
    unacknowledge: Callable[[], None]
    accept: Callable[[], None]
    judge: Callable[[bool | None], None]
    add_note: Callable[[str], None]


def of_alert(stored: StoredAlert) -> Subject:
    store, user, alert = current().store, current().user, stored.alert
    return Subject(
        alert.monitor,
        [alert.series],
        [alert],
        unacknowledged=stored.acknowledged is None,
        is_acknowledged=stored.acknowledged is not None,
        verdict=stored.verdict,
        is_settled=_waits(alert),
        acknowledge=partial(triage.acknowledge, store, [alert.id], user),
        unacknowledge=partial(triage.unacknowledge, store, alert.id),
        accept=partial(triage.accept, store, [alert.id], user),
        judge=partial(feedback.give_verdict, store, alert.id),
        add_note=partial(triage.add_note, store, alert.id),
    )


def of_incident(stored: incidents.IncidentDetail, alerts: Sequence[Alert]) -> Subject:
    store, user, incident = current().store, current().user, stored.incident
    return Subject(
        incident.monitor,
        [part.series for part in stored.series if part.alerts],
        alerts,
        count_alerts(store, AlertFilter(incident=incident.id, state="unacknowledged")),
        is_acknowledged=stored.acknowledged is not None,
        verdict=stored.verdict,
        is_settled=_waits(incident) or any(map(_waits, alerts)),
        acknowledge=partial(incidents.acknowledge_incident, store, incident.id, user),
        unacknowledge=partial(incidents.unacknowledge_incident, store, incident.id),
        accept=partial(incidents.accept_incident, store, incident.id, user),
        judge=partial(incidents.give_incident_verdict, store, incident.id),
        add_note=partial(incidents.add_incident_note, store, incident.id),
    )


def _waits(one: Alert | Incident) -> bool:
    return one.state == "settled" and one.end is None


def show_actions(subject: Subject, example: StoredAlert | None) -> None:
    """No button moves or changes its meaning when it is clicked, so a second click does no harm.

    `example` is the alert whose shape can be named.
    """
    with st.container(horizontal=True):
        st.button(
            "Acknowledge",
            icon=":material/check:",
            type="primary",
            on_click=subject.acknowledge,
            disabled=not subject.unacknowledged,
        )
        for name, verdict, icon in (("real", True, "up"), ("false alarm", False, "down")):
            st.button(
                f"Mark {name}",
                icon=f":material/thumb_{icon}:",
                on_click=partial(subject.judge, verdict),
                disabled=subject.verdict is verdict,
            )
        if st.button("Add a note", icon=":material/edit_note:"):
            _ask_note(subject.add_note)
        if st.button("Silence", icon=":material/notifications_off:"):
            ask_silence(subject.monitor, subject.series)
        with st.popover("Undo", icon=":material/undo:"):
            for title, undo, is_done in (
                ("The acknowledgement", subject.unacknowledge, subject.is_acknowledged),
                ("The verdict", partial(subject.judge, None), subject.verdict is not None),
            ):
                st.button(title, on_click=undo, disabled=not is_done, type="tertiary")
        is_nameable = example and can_be_named(example.alert)
        if example and is_nameable and st.button("Name the shape", icon=":material/label:"):
            _ask_name(example)


def show_decisions(subject: Subject) -> None:
    """A level that waits to be accepted, and mutes that can be undone."""
    store = current().store
    if subject.is_settled:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Accept the new level", icon=":material/done_all:", on_click=subject.accept)
            st.text("It has settled at a new level, and stays open until that is accepted.")
    if not (mutes := feedback.active_mutes(store, subject.alerts)):
        return

    def undo() -> None:
        for id_ in mutes:
            feedback.unmute(store, id_)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Undo the mute", icon=":material/notifications_active:", on_click=undo)
        st.text("Look-alikes are muted, by a verdict of false or a harmless shape.")
        if muted := count_alerts(store, AlertFilter(monitor=subject.monitor, muted_by=mutes[0])):
            link(f"See {counted(muted, 'muted alert')}", "alerts", muted_by=mutes[0])


@dialog("Name the shape")
def _ask_name(stored: StoredAlert) -> None:
    store, alert = current().store, stored.alert
    known = feedback.read_name(store, alert.id)
    muted = known.mute_series if known else None
    with st.form("name", border=False):
        st.text(f"Later alerts that look like this one of {alert.series} will carry its name.")
        name = st.text_input("Name", stored.shape or "", LONGEST_NAME, placeholder="bearing wear")
        mute = st.checkbox(
            "It is harmless: notify nobody of look-alikes in this series, up to twice this "
            "one's size and length. Larger or longer ones still notify.",
            muted is not None,
            disabled=not can_be_muted(alert),
        )
        with st.container(horizontal=True):
            save = st.form_submit_button("Save name", type="primary")
            remove = st.form_submit_button("Remove name", disabled=known is None)
        if remove:
            feedback.remove_name(store, alert.id)
            st.rerun()
        if save and is_filled(name, "a name"):
            pattern = (muted or glob.escape(alert.series)) if mute else None
            feedback.name_shape(store, alert.id, name.strip(), pattern)
            st.rerun()


@dialog("Add a note")
def _ask_note(add: Callable[[str], None]) -> None:
    session = current()
    with st.form("note", border=False):
        note = st.text_area("Note", max_chars=triage.LONGEST_NOTE)
        if st.form_submit_button("Save note", type="primary") and is_filled(note, "a note"):
            add(triage.signed(note, session.user, session.zone))
            st.rerun()


def is_filled(text: str, what: str) -> bool:
    if not text.strip():
        notice(f"Type {what} first.", "warning")
    return bool(text.strip())
