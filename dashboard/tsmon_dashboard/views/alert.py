"""One alert: what happened, why it was raised, and what it resembles."""

import numpy as np
import pandas as pd
import streamlit as st

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.alerts.wording import length_of_time, number
from tsmon.arrays import Floats
from tsmon.batch import MINUTE
from tsmon.engine.processor import Points
from tsmon.patterns import alert_rules
from tsmon.series.forms.symbolic import SAX
from tsmon.series.preparation import fill_gaps
from tsmon_dashboard.alerts import evidence, triage
from tsmon_dashboard.alerts.alert_list import TONES, show_alerts, state
from tsmon_dashboard.alerts.look_alikes import show_look_alikes
from tsmon_dashboard.alerts.related_series import show_peers, show_sensors
from tsmon_dashboard.alerts.silences import show_silences
from tsmon_dashboard.session import current
from tsmon_dashboard.ui import place
from tsmon_dashboard.ui.links import address, follow, link
from tsmon_dashboard.ui.widgets import facts, heading, notice, show_chart
from tsmon_dashboard.ui.words import label, lasting
from tsmon_reports.figures.explanation import explanation_chart, parts_chart
from tsmon_reports.figures.series_chart import points_chart
from tsmon_streams.store import queries_alerts as alerts
from tsmon_streams.store.queries_alerts import AlertFilter, StoredAlert
from tsmon_streams.store.queries_health import get_series

NEARBY = 10 * MINUTE
SHOWN = 8
RULE_HISTORY = 3000  # alerts
_SAX = SAX(size=8, alphabet=4)
_SCORES = (
    "Each detector's score when the alert was raised",
    "The dotted line, at 1, is enough to alert at the usual sensitivity. Lower ones add up. "
    "Forecasts judge the latest reading; knn, discord and histogram judge the latest window.",
)
_PARTS = {
    "transaction": ("Reasons", "How much each one added to this payment's risk."),
    "relation": ("Sensors", "Each one's share of the machine's distance from normal."),
}
_RELATED_SERIES = {"relation": show_sensors, "left_group": show_peers}


def show() -> None:
    stored = alerts.get_alert(current().store, place.get("id"))
    if stored is None:
        notice(
            "There is no such alert in this store. It may have been removed with age.", "warning"
        )
        link("See all alerts", "alerts")
        return
    alert = stored.alert
    history = evidence.history_before(current().store, alert)
    st.fragment(_live, run_every=current().refresh)(stored, history)
    with st.container():
        _parts(alert)
        if alert.kind in _RELATED_SERIES:
            _RELATED_SERIES[alert.kind](alert, *evidence.shown_range(alert, history))
    if np.isfinite(alert.window).sum() >= _SAX.size:
        grown, normal = evidence.windows(current().store, alert, history)
        _explanation(grown, normal)
        show_look_alikes(grown)
    with st.container():
        st.fragment(_nearby, run_every=current().refresh)(alert, history)
    if alert.timed and (sentences := _rule_sentences(alert)):
        heading("What usually goes with it")
        st.text("\n".join(sentences))


def _live(opened: StoredAlert, history: Points) -> None:
    session = current()
    stored = alerts.get_alert(session.store, opened.alert.id) or opened
    alert = stored.alert
    heading(alert.series, level=2)
    triage.show_actions(subject := triage.of_alert(stored), stored)
    notice(alert.summary, TONES[alert.severity])
    facts(_facts(stored))
    with st.container():
        triage.show_decisions(subject)
        link("See its incident", "incident", id=alert.incident or alert.id)
        if alert.runbook:
            st.link_button("Runbook", alert.runbook)
        if stored.note:
            notice(stored.note)
        show_silences(alert.monitor, [alert.series])

    points = evidence.surroundings(session.store, alert, history)
    times = points.batch.times
    if not len(times):
        notice("The readings around this alert are no longer stored.")
        return
    shown = _of_series(alert, int(times[0]), max(int(times[-1]), nanoseconds(alert.raised)))
    others = [other for other in shown if other.id != alert.id]
    figure = points_chart(points, [alert, *others], clock=session.clock(alert.timed))
    figure.update_layout(shapes=figure.layout.shapes[:1])  # only this alert is shaded
    if alert.kind == "transaction":  # nothing lies between two payments
        figure.update_traces({"mode": "markers", "name": "Payment"}, {"name": "Reading"})
    elif alert.kind == "relation":
        figure.update_traces({"name": "Distance from normal"}, {"name": "Reading"})
    figure.update_layout(uirevision=f"{alert.id} {session.zone}")
    clicked = show_chart(figure, "incident", ["click"]).get("click", alert.id)
    if clicked != alert.id:
        follow(address("alert", id=clicked))
    if get_series(session.store, alert.monitor, alert.series):
        link("Explore this series", "series", monitor=alert.monitor, name=alert.series)


def _of_series(alert: Alert, since: int, until: int) -> list[Alert]:
    wanted = AlertFilter(monitor=alert.monitor, series=alert.series, since=since, until=until)
    return [
        stored.alert for stored in alerts.find_alerts(current().store, wanted, 200, windows=False)
    ]


def _facts(stored: StoredAlert) -> list[tuple[str, ...]]:
    alert, clock = stored.alert, current().clock(stored.alert.timed)
    tiles: list[tuple[str, ...]] = [
        (label(alert.severity), label(alert.kind), alert.severity),
        ("State", state(stored, by=True)),
        *([("Began", clock.text(alert.start))] if alert.start != alert.raised else []),
        ("Raised", clock.text(alert.raised)),
    ]
    if alert.settled is not None:
        tiles.append(("Settled", clock.text(alert.settled)))
    elif alert.end is not None and (length := nanoseconds(alert.end) - nanoseconds(alert.start)):
        tiles.append(("Lasted", lasting(length, alert.timed)))
    if alert.event_id is not None:
        tiles.append(("Event", alert.event_id))
    if stored.shape:
        tiles.append(("Named" if stored.shape_name else "Looks like", stored.shape))
    if np.isfinite(alert.score):
        tiles.append(("Score", number(alert.score)))
    return [*tiles, ("Monitor", alert.monitor), *alert.alert_labels.items()]


def _parts(alert: Alert) -> None:
    if any(np.isfinite(score) for score in alert.parts.values()):
        title, meaning = _PARTS.get(alert.kind, _SCORES)
        heading(title, 2, meaning)
        show_chart(parts_chart(alert.parts, None if alert.kind in _PARTS else 1), "parts")


def _explanation(alert: Alert, normal: Floats | None) -> None:
    window = fill_gaps(alert.window)
    about = (
        "No quiet stretch that can be compared is stored from before the alert."
        if normal is None
        else "The normal window is the quiet stretch that began most like this one. The spectrum "
        "shows which rhythms are present, and a scalogram shows when: brighter is stronger."
    )
    heading("Beside a normal window", 2, about)
    show_chart(explanation_chart(window, normal, alert.window_onset), "explanation")
    words = _SAX.words(_SAX.transform([window] if normal is None else [window, normal]))
    titles = ("SAX word of this alert (a is low, d is high)", "SAX word of the normal window")
    facts((title, " ".join(word)) for title, word in zip(titles, words, strict=False))


def _nearby(alert: Alert, history: Points) -> None:
    store, steps = current().store, np.diff(history.batch.times[-20:])
    pace = int(np.median(steps)) if len(steps) and alert.kind != "transaction" else 0
    reach = max(NEARBY, 3 * pace) if alert.timed else 10
    start, raised = nanoseconds(alert.start), nanoseconds(alert.raised)
    found = alerts.nearest_alerts(store, alert, start - reach, raised + reach, SHOWN)
    within = f"within {length_of_time(reach) if alert.timed else '10 rows'}"
    about = f"Alerts {within}, the nearest first." if found else f"Nothing {within}."
    heading("What else fired at that time", 2, about)
    if found:
        show_alerts("nearby", found)


def _rule_sentences(alert: Alert) -> list[str]:
    until = nanoseconds(alert.raised) + NEARBY
    events = pd.DataFrame(
        alerts.alert_events(current().store, until, RULE_HISTORY),
        columns=["series", "kind", "raised"],
    )
    events["raised"] = pd.to_datetime(events["raised"], unit="ns", utc=True)
    rules = alert_rules(events, about=(alert.series, alert.kind), window=pd.Timedelta(NEARBY))
    return [f"{rule.sentence[0].upper()}{rule.sentence[1:]}." for rule in rules[:5]]
