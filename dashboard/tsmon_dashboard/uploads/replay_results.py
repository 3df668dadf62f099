"""What a replay found: its incidents first, then each series and its alerts."""

from collections import Counter

import streamlit as st

from tsmon.engine.processor import Fate
from tsmon.engine.rules import RuleBook, threshold
from tsmon.incidents.incident import Incident
from tsmon.offline.analysis import summary
from tsmon.offline.analysis.result import Replay
from tsmon.offline.analysis.summary import counted
from tsmon.offline.overrides import settings_toml
from tsmon_dashboard.alerts.alert_list import COLUMNS, alert_cells
from tsmon_dashboard.session import current
from tsmon_dashboard.ui.forms import kept
from tsmon_dashboard.ui.links import TableCell, show_table
from tsmon_dashboard.ui.place import paged
from tsmon_dashboard.ui.widgets import facts, heading, notice, show_chart
from tsmon_dashboard.ui.words import label
from tsmon_dashboard.uploads.reading import in_form_words
from tsmon_reports.figures.series_chart import add_scores, points_chart
from tsmon_reports.replay import report_page

PAGE_SIZE = 10
MOST_CHOICES = 500


def show_results(result: Replay, change: str) -> None:
    """`change` says what the last move of the sensitivity did to the alerts."""
    notifying = sum(one.severity != "info" for one in result.incidents)
    tiles = [("Incidents that notify", f"{notifying:,}")]
    if result.days >= 1:
        tiles.append(("Incidents a day", summary.rate(result.per_day(notifying))))
    tiles.append(("Alerts", f"{len(result.alert_list):,}"))
    if result.days >= 1:
        tiles.append(("Alerts a day", summary.rate(result.per_day(len(result.alert_list)))))
    facts([*tiles, *([("Change in alerts", change)] if change else [])], large=True)
    with st.container(horizontal=True):
        text = settings_toml(result.settings)
        st.download_button("Download the settings", text, "tsmon.toml", on_click="ignore")
        st.download_button(
            "Download a report",
            lambda: report_page(result, in_form_words).html(),
            "report.html",
            on_click="ignore",
        )
    with st.container():
        if result.incidents:
            _incidents(result)
        else:
            _no_incidents(result)
    _series(result)
    st.text(in_form_words("\n".join(summary.quality_lines(result))))


def _no_incidents(result: Replay) -> None:
    outputs = [run.output for run in result.runs]
    learning, total = sum(len(each.learning) for each in outputs), len(result.series_names)
    scored = sum(each.fates[Fate.ACCEPTED] - each.unscored for each in outputs)
    if learning == total or not scored:
        why = "the readings all went to learning what is normal. Upload a longer export"
        notice(f"Nothing could be judged: {why}.", "warning")
    elif learning:
        rest = f"{counted(learning, 'series')} had too few readings to be judged"
        notice(f"Nothing would have fired in {counted(total - learning, 'series')}. {rest}.")
    else:
        judged = f"Nothing would have fired in the {counted(int(scored), 'reading')} judged"
        notice(f"{judged}. Raise the sensitivity to see the nearest misses.", "good")


def _incidents(result: Replay) -> None:
    ordered = sorted(result.incidents, key=lambda one: one.severity == "info")
    quiet = " Those marked Info notify nobody, and come last." * (ordered[-1].severity == "info")
    heading("Incidents", 2, f"{summary.headline(ordered)}.{quiet}")
    table = st.container()
    shown = ordered[paged(len(ordered), PAGE_SIZE)]
    with table:
        columns = "Severity", "Entity", "Raised", "Lasted", "Alerts", "What happened"
        show_table("incidents", columns, map(_cells, shown, summary.incident_table(shown)[1]))


def _cells(incident: Incident, row: list[str]) -> list[TableCell | str]:
    *_, lasted, words = row
    return [
        TableCell(label(incident.severity), incident.severity),
        TableCell(incident.subject, "name"),
        TableCell(current().clock(incident.timed).text(incident.raised), "short"),
        TableCell(lasted, "short"),
        TableCell(counted(incident.alerts, "alert"), "short"),
        TableCell(words, "summary"),
    ]


def _series(result: Replay) -> None:
    counts = Counter(alert.series for alert in result.alert_list)
    choices = sorted(result.series_names, key=lambda name: (-counts[name], name))[:MOST_CHOICES]
    if not choices:
        return
    heading("Each series", level=2)
    name = choices[0]
    if len(choices) > 1:
        cut = f" (the first {MOST_CHOICES})" * (len(choices) < len(result.series_names))
        name = kept(st.selectbox, f"Series, with the most alerts first{cut}", choices)
    points = result.series_points({name}).get(name)
    if points is None:
        return
    own, times = [alert for alert in result.alert_list if alert.series == name], points.batch.times
    clock = current().clock(points.batch.timed).over(int(times[0]), int(times[-1]))
    heading(f"{name}: {counted(len(own), 'alert')}")
    figure = points_chart(points, own, clock=clock, height=440)
    sensitivity = RuleBook(result.settings.monitors[0]).of(name).sensitivity
    add_scores(figure, points, threshold(sensitivity), clock)
    show_chart(figure.update_layout(uirevision=name), "replayed series")
    if own:
        table = st.container()
        shown = own[paged(len(own), PAGE_SIZE, "alerts_page")]
        with table:
            show_table("replayed alerts", COLUMNS, map(alert_cells, shown))
