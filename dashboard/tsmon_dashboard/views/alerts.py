"""All alerts: search, filters, paging, triage in bulk, and export."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from tsmon.alerts.alert import SEVERITIES
from tsmon.errors import InputError
from tsmon.offline.analysis.summary import counted
from tsmon_dashboard.alerts.alert_list import STATES, show_alerts
from tsmon_dashboard.alerts.export import FORMATS, export_alerts
from tsmon_dashboard.alerts.triage import show_silences
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.links import page
from tsmon_dashboard.ui.widgets import notice, paged
from tsmon_dashboard.ui.words import label
from tsmon_streams.store import queries_alerts as alerts
from tsmon_streams.store import queries_health as health
from tsmon_streams.store.feedback import give_verdict
from tsmon_streams.store.queries_alerts import AlertFilter, Verdict
from tsmon_streams.store.queries_triage import acknowledge

PAGE_SIZE = 25
VERDICTS: dict[str, Verdict] = {"Real": "true", "False alarm": "false", "Not marked": "unmarked"}


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = _filters()
        _export(wanted)  # not in the part that refreshes, which would cancel a download
    st.fragment(_list, run_every=current().refresh)(wanted)


def _filters() -> AlertFilter:
    """Each filter is kept in the address, so a search can be shared, and Back returns to it."""
    store = current().store
    text = st.text_input(
        "Search",
        key="search",
        bind="query-params",
        type="search",
        max_chars=200,
        placeholder="Series, summary, shape, note or id",
    )
    state = _choice("State", list(STATES))
    severity = _choice("Severity", [label(name) for name in reversed(SEVERITIES)])
    kind = _choice("Kind", alerts.alert_kinds(store), label)
    verdict = _choice("Verdict", list(VERDICTS))
    monitors = [row.monitor for row in health.series_totals(store)]
    monitor = _choice("Monitor", monitors) if len(monitors) > 1 else None
    since, until = _period()
    return AlertFilter(
        text=text,
        state=STATES.get(state or ""),
        severity=severity and severity.lower(),
        kind=kind,
        verdict=VERDICTS.get(verdict or ""),
        monitor=monitor,
        since=since,
        until=until,
    )


def _choice(name: str, options: list[str], written: Callable[[str], str] = str) -> str | None:
    return st.selectbox(
        name,
        options,
        None,
        written,
        name.lower(),
        bind="query-params",
        placeholder="Any",
        width=130,
    )


def _period() -> tuple[int | None, int | None]:
    clock = current().clock()
    if "since" in st.query_params:  # a bar of the timeline was clicked
        try:
            since, until = int(st.query_params["since"]), int(st.query_params["until"])
            shown = f"{clock.text(since)} to {clock.text(until)}"
        except (KeyError, ValueError, OverflowError):
            raise InputError("The times in this address are not valid.") from None
        st.page_link(page("alerts"), label=shown, icon=":material/close:", help="Show all times")
        return since, until
    days: Any = st.date_input(
        "Raised between", [], "1900-01-01", "2200-01-01", "days", bind="query-params", width=250
    )
    if len(days) < 2:
        return None, None
    return clock.instant(days[0]), clock.instant(f"{days[1]} 23:59:59.999999999")


def _list(wanted: AlertFilter) -> None:
    session = current()
    total = alerts.count_alerts(session.store, wanted)
    if not total and wanted == AlertFilter():
        notice("No alerts yet. They will appear here as soon as they are raised.")
    elif not total:
        notice("No alert matches. Try fewer words, or clear a filter.")
    else:
        bar, table = st.container(horizontal=True, vertical_alignment="center"), st.container()
        first = paged(total, PAGE_SIZE, f"alerts {hash(wanted)}").start
        found = alerts.find_alerts(session.store, wanted, PAGE_SIZE, first)
        with table:
            ticked = show_alerts(f"alerts {st.session_state.get('round', 0)}", found, ticks=True)
        with bar:
            st.text(counted(total, "alert") + (f", {len(ticked)} selected" if ticked else ""))
            st.space("stretch")
            _actions(ticked)
    show_silences()


def _actions(ticked: list[str]) -> None:
    session = current()

    def apply(verdict: bool | None) -> None:
        if verdict is None:
            acknowledge(session.store, ticked, session.user)
        else:
            for alert_id in ticked:
                give_verdict(session.store, alert_id, verdict)
        st.session_state["round"] = st.session_state.get("round", 0) + 1  # clears the ticks

    hint = None if ticked else "Tick some alerts first"
    for name, verdict in (("Acknowledge", None), ("Mark real", True), ("Mark false alarm", False)):
        st.button(name, name, hint, partial(apply, verdict), disabled=not ticked)


def _export(wanted: AlertFilter) -> None:
    with st.popover("Export", icon=":material/download:"):
        st.text("All the alerts that match, with times in UTC")
        for name, suffix in FORMATS.items():
            content = partial(export_alerts, current().store, wanted, suffix)
            st.download_button(name, content, f"alerts{suffix}", key=suffix, on_click="ignore")
