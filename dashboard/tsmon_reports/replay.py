"""A replay as one page: incidents, charts and data quality."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tsmon.engine.processor import Points
from tsmon.incidents.incident import Incident
from tsmon.offline.analysis import summary
from tsmon.offline.analysis.evaluation import label_key
from tsmon.offline.analysis.result import Replay
from tsmon.offline.overrides import settings_toml
from tsmon.offline.points import take
from tsmon_reports.figures.clock import DisplayClock
from tsmon_reports.figures.downsample import CHART_POINTS, extremes
from tsmon_reports.figures.forecast_chart import add_forecast
from tsmon_reports.figures.report_charts import close_up, latest_readings, mark_labels, timeline
from tsmon_reports.figures.series_chart import points_chart
from tsmon_reports.page import Page

MOST_ROWS = 1000
MOST_CHARTS = 60
MOST_PEAKS = 100
MOST_CLOSE_UPS = 5
MOST_FORECASTS = 10


def report_page(result: Replay, reword: Callable[[str], str] = str) -> Page:
    names = [recording.name for recording in result.recordings]
    page = Page(f"Replay of {names[0] if len(names) == 1 else f'{len(names):,} files'}", reword)
    page.facts(_headline_facts(result))
    _incidents(page, result.incidents)
    if result.peaks:
        page.heading("The oddest stretches in hindsight")
        page.table(*summary.peak_table(result, MOST_PEAKS))
    page.heading("The data")
    page.bullets(summary.quality_lines(result))
    for evaluation in result.evaluations:
        page.heading(f"Against the labels{_of(result, evaluation.monitor)}")
        page.facts(summary.evaluation_facts(evaluation, result.timed))
        for warning in summary.label_warnings(result, evaluation):
            page.text(warning)
    for monitor in result.settings.monitors:
        _series(page, result.only(monitor.name), monitor.name)
    page.heading("How the data was read")
    page.code(reword("\n".join(summary.inferred_lines(result.recordings))))
    page.heading("Settings")
    page.code(settings_toml(result.settings, connections=False))
    return page


def _of(result: Replay, monitor: str) -> str:
    return f": {monitor}" if len(result.settings.monitors) > 1 else ""


def _headline_facts(result: Replay) -> list[tuple[str, object]]:
    notifying = [one for one in result.incidents if one.severity != "info"]
    facts: list[tuple[str, object]] = [
        ("Incidents that notify", len(notifying)),
        ("Critical", sum(one.severity == "critical" for one in notifying)),
        ("Still open", sum(one.end is None for one in notifying)),
        ("Alerts", len(result.alert_list)),
        ("Series", len(result.series_names)),
        ("Readings", sum(recording.readings for recording in result.recordings)),
    ]
    if result.days >= 1:
        facts.append(("Incidents a day", summary.rate(result.per_day(len(notifying)))))
    return facts


def _incidents(page: Page, incidents: Sequence[Incident]) -> None:
    page.heading("Incidents")
    page.text(f"{summary.headline(incidents)}.")
    if not incidents:
        return
    shown = summary.gravest(incidents, MOST_ROWS)
    alerts = summary.gravest([alert for one in shown for alert in one.members], MOST_ROWS)
    if len({alert.series for alert in alerts}) > 1 and len({one.timed for one in shown}) == 1:
        page.figure(timeline(alerts))
    if len(shown) < len(incidents):
        rest = "The command tsmon replay --incidents writes them all."
        page.text(f"These are the {len(shown):,} gravest. {rest}")
    _table(page, *summary.incident_table(shown))
    if any(one.alerts > 1 for one in shown):
        page.heading("Their alerts", 3)
        _table(page, *summary.alert_table(alerts))


def _table(page: Page, columns: list[str], rows: list[list[str]]) -> None:
    page.table(columns, ([time.replace(" ", "\N{NO-BREAK SPACE}"), *rest] for time, *rest in rows))


def _series(page: Page, result: Replay, monitor: str) -> None:
    """Those with the most alerts come first."""
    alerts = defaultdict(list)
    for alert in result.alert_list:
        alerts[alert.series].append(alert)
    busiest = Counter({name: len(own) for name, own in alerts.items()}).most_common(MOST_CHARTS)
    names = [*(name for name, _ in busiest), *result.series_names[:MOST_CHARTS]]
    charted = list(dict.fromkeys(names))[:MOST_CHARTS]
    readings = result.series_points(set(charted), _thinned)
    close_ups = summary.gravest(
        [a for a in result.alert_list if a.series in readings], MOST_CLOSE_UPS
    )
    if close_ups:
        page.heading(f"The gravest, close up{_of(result, monitor)}")
        for alert, figure in close_up(result, close_ups):
            page.heading(f"{alert.series}: {alert.summary}", 3)
            page.figure(figure)

    page.heading(f"Series{_of(result, monitor)}")
    if (total := len(result.series_names)) > len(charted):
        page.text(f"The {len(charted)} with the most alerts, of {total:,}.")
    windows = result.labels[monitor].windows if monitor in result.labels else {}
    latest = latest_readings(result, charted[:MOST_FORECASTS])
    for name in filter(readings.__contains__, charted):
        points, clock = readings[name], DisplayClock(timed=readings[name].batch.timed)
        figure = points_chart(points, alerts[name], clock=clock)
        if name in latest:
            add_forecast(figure, latest[name], points.batch.times, clock)
        if (key := label_key(name, windows)) is not None:
            mark_labels(figure, windows[key], points.batch.times, clock)
        page.heading(f"{name}: {summary.counted(len(alerts[name]), 'alert')}", 3)
        page.figure(figure)


def _thinned(points: Points) -> Points:
    return take(points, extremes(points.batch.values[:, 0], 2 * CHART_POINTS))
