"""Incidents that keep coming back, groups of series that move alike, and modes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import streamlit as st

from tsmon.alerts.alert import Alert
from tsmon.alerts.wording import number
from tsmon.monitors.naming.recurring import Recurring, recurring_shapes
from tsmon.monitors.naming.signature import signature_of
from tsmon.monitors.views import FleetView, PeerGroup
from tsmon.offline.analysis.summary import counted, some
from tsmon_dashboard.alerts.triage import LONGEST_NAME, is_filled
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.dialogs import dialog
from tsmon_dashboard.ui.links import TableCell, address, link, show_table
from tsmon_dashboard.ui.place import paged
from tsmon_dashboard.ui.widgets import heading, literal, notice, remark, show_chart
from tsmon_reports.figures.shapes import MOST_CURVES, modes_chart, overlay
from tsmon_streams.store.alerts import alerts_by_id
from tsmon_streams.store.feedback import Name, read_names, rename_shape
from tsmon_streams.store.queries_alerts import AlertFilter, find_alerts
from tsmon_streams.store.queries_views import read_spells, read_views

Card = TypeVar("Card")

CLUSTERED = 500  # the latest alerts
ACROSS = 4
MOST_SERIES = 20


def show() -> None:
    for section in (_recurring, _named, _fleets, _modes):
        st.fragment(section, run_every=current().refresh)()


def _cards(items: Sequence[Card], key: str, draw: Callable[[Card, str], None]) -> None:
    """One row of boxes at a time. `draw` is given an item, and a key for its chart."""
    columns = st.columns(ACROSS)
    for place, item in enumerate(items[paged(len(items), ACROSS, key)]):
        with columns[place], st.container(border=True, height="stretch", gap="xsmall"):
            draw(item, f"{key} {place}")


def _extent(alerts: Sequence[Alert]) -> str:
    last = max(alerts, key=lambda alert: alert.raised)
    series = counted(len({alert.series for alert in alerts}), "series")
    return f"In {series}, last at {current().clock(last.timed).text(last.raised)}"


def _recurring() -> None:
    heading("Recurring shapes", level=2)
    found = find_alerts(current().store, AlertFilter(state="ended", windowed=True), CLUSTERED)
    shapes = _clustered([stored.alert for stored in found if not stored.shape])
    if not shapes:
        notice("No shape has come back yet. Alerts that look alike will be grouped here.")
        return
    remark(
        f"Look-alikes among the latest {counted(len(found), 'alert')}, whatever their size and "
        "speed. Name one, and later ones carry the name."
    )
    _cards(shapes, "recurring", _recurring_card)


def _clustered(alerts: Sequence[Alert]) -> list[Recurring]:
    """Too costly for each refresh, so it is done again only when the alerts are others."""
    ids = [alert.id for alert in alerts]
    if st.session_state.get("clustered", (None,))[0] != ids:
        st.session_state["clustered"] = ids, recurring_shapes(alerts)
    return list(st.session_state["clustered"][1])


def _recurring_card(shape: Recurring, key: str) -> None:
    typical = signature_of(shape.alerts[0])
    length = f", about {counted(typical.length, 'reading')} long" if typical else ""
    heading(counted(len(shape.alerts), "alert") + length, about=_extent(shape.alerts))
    show_chart(overlay(shape.centre, shape.curves, ("Centre", "Alerts")), key)
    link("Open the most typical", "alert", id=shape.alerts[0].id)


def _named() -> None:
    examples = defaultdict(list)
    for name in reversed(read_names(current().store)):
        examples[name.monitor, name.name].append(name)
    if examples:
        heading("Named shapes", level=2)
        _cards(list(examples.values()), "named", _named_card)


def _named_card(examples: Sequence[Name], key: str) -> None:
    store, (example, monitor, name, _) = current().store, examples[-1]
    found = find_alerts(store, AlertFilter(monitor=monitor, shape=name), MOST_CURVES)
    alike = [stored.alert for stored in found if stored.alert.id != example]
    shown = [*alerts_by_id(store, [example]), *alike]
    mutes = sorted({each.mute_series for each in examples if each.mute_series})
    heading(name, about=_extent(shown) + f". Muted in {some(mutes)}" * bool(mutes))
    if curves := [own.curve for own in map(signature_of, shown) if own]:
        show_chart(overlay(curves[0], curves[1:], ("Named", "Look-alikes")), key)
    link("See its alerts", "alerts", monitor=monitor, shape=name)
    if st.button("Rename or remove", f"rename {example}", icon=":material/edit:", type="tertiary"):
        _ask_new_name(monitor, name)


@dialog("Rename the shape")
def _ask_new_name(monitor: str, old: str) -> None:
    with st.form("rename", border=False):
        st.text("Its look-alikes follow. A new name keeps its mutes, and removing it ends them.")
        name = st.text_input("Name", old, LONGEST_NAME)
        with st.container(horizontal=True):
            save = st.form_submit_button("Save name", type="primary")
            remove = st.form_submit_button("Remove name")
        if remove or (save and is_filled(name, "a name")):
            rename_shape(current().store, monitor, old, "" if remove else name.strip())
            st.rerun()


def _fleets() -> None:
    fleets = sorted(dict(read_views(current().store, FleetView)).items())
    heading("Fleets", level=2)
    if not fleets:
        notice(
            "No fleet is being watched. Give a monitor a [monitors.fleet] table, and series that "
            "move alike are grouped here, with an alert when one leaves its group."
        )
    for index, (monitor, view) in enumerate(fleets):
        if not view.groups:
            notice(f"The monitor “{monitor}” is still learning which series move alike.")
            continue
        remark(f"Series of “{monitor}” that move alike, as of {current().written(view.time)}.")
        groups = sorted(view.groups, key=lambda group: (not group.strays, -len(group.members)))
        _cards(groups, f"fleet{index}", partial(_group_card, monitor))


def _group_card(monitor: str, group: PeerGroup, key: str) -> None:
    heading(counted(len(group.members), "series"), about=some(sorted(group.members)))
    curves = dict(zip(group.members, group.curves, strict=False))
    strays = [curves.pop(name) for name in group.strays if name in curves]
    show_chart(overlay(group.centre, list(curves.values()), ("Centre", "Peers"), strays), key)
    for name in group.strays[:3]:
        link(f"{literal(name)} has left", "series", monitor=monitor, name=name)
    if st.button("See its members", f"members {key}", icon=":material/list:", type="tertiary"):
        _show_members(monitor, group)


@dialog("The group's members")
def _show_members(monitor: str, group: PeerGroup) -> None:
    remark("The furthest from the centre first.")
    rows = [
        [
            TableCell(name, "name", address("series", monitor=monitor, name=name)),
            TableCell(number(score), "short"),
            TableCell("Has left", "warning") if name in group.strays else TableCell(""),
        ]
        for name, score in zip(group.members, group.scores, strict=True)
    ]
    show_table("members", ("Series", "Score", "State"), rows)


def _modes() -> None:
    histories = list(read_spells(current().store).items())
    if not histories:
        return
    heading("Modes", 2, "The labelled example that each series has most resembled, over time.")
    place = st.container()
    several = len({monitor for (monitor, _), _ in histories}) > 1
    rows = {
        f"{name} ({monitor})" if several else name: spells
        for (monitor, name), spells in histories[paged(len(histories), MOST_SERIES, "modes")]
    }
    with place:
        figure = modes_chart(rows, current().clock_for(histories[0][1][-1].end))
        show_chart(figure.update_layout(uirevision=f"{list(rows)} {current().zone}"), "modes")
