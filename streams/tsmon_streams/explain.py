"""A moment of a stored series: why it did or did not alert, and who was told."""

from collections.abc import Callable

from tsmon.alerts.alert import Alert
from tsmon.engine.processor import TYPES_KEY
from tsmon.engine.settings import SeriesSettings
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.analysis.summary import when
from tsmon.offline.explain.explanation import Code, Explanation, Message
from tsmon.offline.explain.question import moment, only_monitor
from tsmon.offline.explain.reasons import RECOMPUTED, History, explain_history, why_not_recomputed
from tsmon.options import convert
from tsmon.settings import Settings
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store import queries_explain as queries
from tsmon_streams.store.database import Rows, Store
from tsmon_streams.store.partitions import check_monitor, known_monitors
from tsmon_streams.store.points import read_points
from tsmon_streams.store.queries_points import is_timed, points_around
from tsmon_streams.store.rounding import PRECISION
from tsmon_streams.store.rules import read_rules
from tsmon_streams.store.state import read_keys

_READ_BEFORE = RECOMPUTED * 5 // 4  # late readings are not recomputed
_READ_AFTER = 200
_QUIET: dict[str | None, tuple[Code, str]] = {
    "silenced": ("silence", "a silence covers it"),
    "maintenance": ("maintenance", "a maintenance window covers it"),
}


def explain_stored(
    store: Store,
    series: str,
    at: str | int,
    monitor: str | None = None,
    settings: Settings | None = None,
    whole: bool = False,
    zone: str | None = None,
    written: Callable[[int], str] | None = None,
) -> Explanation:
    """`at` is a time as text or in nanoseconds, or a row number where the series has no times.

    Text that names no zone is in `zone`, or that of the monitor's `fields`, or UTC.
    The store knows the rules that were in force. `settings` add the receivers and any plug-in
    detectors, and the rules for readings that an older release stored. `written` writes the
    times in its sentences, which are otherwise in UTC.
    """
    monitor, partition = locate_series(store, series, monitor)
    given = (
        next((one for one in settings.monitors if one.name == monitor), None) if settings else None
    )
    zone = zone or (given.fields.zone if given else None)
    time = moment(at, is_timed(store, monitor, series), zone)
    before = None if whole else _READ_BEFORE
    points = points_around(store, monitor, series, time, before, _READ_AFTER)

    times = points.batch.times
    after = int(times.searchsorted(time))
    near = [time, *times[max(after - 1, 0) : after + 1].tolist()]
    alerts = queries.alerts_between(store, monitor, series, min(near), max(near))
    shared = {} if partition is None else read_keys(store, monitor, partition, [TYPES_KEY])
    rules, why_not, notes = _rules_at(store, monitor, time, given)
    history = History(monitor, series, points, alerts, rules, why_not, shared, PRECISION)
    found = explain_history(history, time, whole, written)
    found.notes += notes

    reach = abs(found.reading.time - time) if found.reading else 0
    for row in queries.rejections_between(store, monitor, series, time - reach, time + reach):
        found.add("set_aside", f"A reading at {found.when(row.time)} was set aside: {row.reason}")
    notify = convert(settings.notify, NotifySettings, "notify") if settings else None
    shown = {facts.id for facts in found.alerts}
    for alert in (alert for alert in alerts if alert.id in shown):
        _on_messages(found, alert, queries.outbox_of(store, alert.id), notify)
    return found


def locate_series(store: Store, series: str, monitor: str | None) -> tuple[str, int | None]:
    """The one monitor that has a series, and its partition if it has been checkpointed."""
    check_monitor(store, monitor)
    partitions = queries.holders(store, series, monitor)
    names = list(partitions) or [  # a series is listed only from its first checkpoint
        name
        for name in known_monitors(store)
        if monitor in (None, name) and len(read_points(store, name, series, max_points=2).batch)
    ]
    monitor = only_monitor(series, names, () if names else queries.some_series(store))
    return monitor, partitions.get(monitor)


def _rules_at(
    store: Store, monitor: str, time: int, given: MonitorSettings | None
) -> tuple[SeriesSettings, str | None, list[str]]:
    """With any reason that scores cannot be recomputed, and a note if the rules are a guess."""
    stored = read_rules(store, monitor, time)
    if stored and not stored.has_plugins:
        return stored.settings, why_not_recomputed(stored.kind), []
    if stored and not given:
        return stored.settings, "plug-in detectors run only from the settings, so give those", []
    source = "the given settings" if given else "the defaults"
    note = f"The store does not have all the rules of that time, so {source} are assumed."
    settings = given or MonitorSettings(name=monitor)
    return settings, why_not_recomputed(settings.kind_name), [note]


def _on_messages(
    found: Explanation, alert: Alert, rows: Rows, notify: NotifySettings | None
) -> None:
    for row in rows:
        found.messages.append(
            Message(alert.id, row.receiver, row.event, row.status, row.detail, row.first_sent)
        )
        what = f"The message {row.event!r} of alert {alert.id}, to {row.receiver},"
        if row.first_sent is not None:
            sent = (
                found.when(row.first_sent) if found.timed else f"{when(row.first_sent, True)} UTC"
            )
            found.add("sent", f"{what} was sent at {sent} by the clock.")
        elif row.status in ("held", "skipped"):
            code, why = _QUIET.get(row.detail, (row.status, row.detail))
            found.add(
                code, f"{what} {'is held' if row.status == 'held' else 'was skipped'}: {why}."
            )
        else:
            state = "has failed" if row.status == "failed" else "is yet to be delivered"
            why = f", after {row.attempts} attempts: {row.detail}" if row.attempts else "."
            found.add("undelivered", f"{what} {state}{why}")
    if (alert.muted or alert.minor) and not rows:
        return
    if notify is None:
        if not rows:
            why = "no receiver's conditions matched it, or it is loaded history"
            found.add("routing", f"No message of alert {alert.id} is on record: {why}.")
        return
    told = {row.receiver for row in rows}
    if not notify.receivers and not rows:
        found.add("routing", "The settings have no receivers.")
    for receiver in (one for one in notify.receivers if one.name not in told):
        if receiver.wants(alert):
            why = "it matches now, so it was added or changed since, or the alert is loaded history"
        else:
            why = f"it takes {receiver.severity} and above, of series {', '.join(receiver.series)}"
            why += f", of monitors {', '.join(receiver.monitors)}" if receiver.monitors else ""
        found.add("routing", f"Alert {alert.id} was not routed to {receiver.name}: {why}.")
