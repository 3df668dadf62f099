"""Finding incidents, and what people do about them. Their marks are those of their alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from tsmon.alerts.alert import SEVERITIES, Severity
from tsmon.errors import NotFound
from tsmon.incidents.incident import Incident, Part
from tsmon.incidents.tally import Tally
from tsmon_streams.store import feedback, queries_triage
from tsmon_streams.store.database import Store
from tsmon_streams.store.incidents import incident_from_row, pages, read_members
from tsmon_streams.store.queries_alerts import Place, Verdict, contains, marked, older
from tsmon_streams.store.schema import UserText, alerts, incidents, outbox

State = Literal["open", "ended", "acknowledged", "unacknowledged", "pressing", "unreviewed"]


def _has_alert(*conditions: Any) -> sa.ColumnElement[bool]:
    return sa.exists().where(alerts.c.incident == incidents.c.id, *conditions)


def _first_acknowledgement(column: sa.Column[Any]) -> Any:
    own = alerts.c.incident == incidents.c.id, alerts.c.acknowledged.is_not(None)
    query = sa.select(column).where(*own).order_by(alerts.c.acknowledged).limit(1)
    return query.scalar_subquery().label(column.name)


_SEEN = _has_alert(alerts.c.acknowledged.is_not(None))
_TRUE = _has_alert(alerts.c.verdict.is_(True))
_FALSE = ~_has_alert(alerts.c.verdict.is_not(False))
# An acknowledgement covers neither a new level, nor a grave alert that came after it.
_URGENT = sa.or_(alerts.c.severity == "critical", alerts.c.kind.in_(("limit", "silent")))
_WAITING = _has_alert(
    alerts.c.end.is_(None),
    ~alerts.c.muted,
    sa.or_(alerts.c.settled.is_not(None), sa.and_(_URGENT, alerts.c.acknowledged.is_(None))),
)
_UNMARKED = ~sa.or_(_TRUE, _FALSE)
_STATES = {
    "open": incidents.c.end.is_(None),
    "ended": incidents.c.end.is_not(None),
    "acknowledged": _SEEN,
    "unacknowledged": ~_SEEN,
    "pressing": sa.and_(
        incidents.c.end.is_(None),
        incidents.c.severity != "info",
        sa.or_(~_SEEN, _WAITING),
        ~_FALSE,
    ),
    "unreviewed": sa.and_(
        incidents.c.end.is_not(None), incidents.c.severity != "info", ~_SEEN, _UNMARKED
    ),
}
_VERDICTS = {"true": _TRUE, "false": _FALSE, "unmarked": _UNMARKED}
_MARKS: dict[str, Any] = {
    **{name: incidents.c.severity == name for name in SEVERITIES},
    **{name: incidents.c.state == name for name in ("settled", "resolved", "withdrawn")},
    "open": _STATES["open"],
    "acknowledged": _SEEN,
    "real": _TRUE,
    "false alarm": _FALSE,
}
_SEARCHED = ("entity", "summary", "id")
_SEARCHED_OF_ALERTS = ("series", "kind", "shape", "shape_name", "note", "event_id", "id")
_WITH_MARKS = sa.select(
    incidents,
    _first_acknowledgement(alerts.c.acknowledged),
    _first_acknowledgement(alerts.c.acknowledged_by),
    sa.case((_TRUE, 1), (_FALSE, 0)).label("verdict"),
)
_RANK = sa.case({name: rank for rank, name in enumerate(SEVERITIES)}, value=incidents.c.severity)


@dataclass(frozen=True)
class StoredIncident:
    incident: Incident
    acknowledged: int | None  # by the wall clock, of the first alert that was
    acknowledged_by: str | None
    verdict: bool | None  # true if any alert is, and false if all are


class Escalation(NamedTuple):
    time: int
    severity: Severity  # that the incident reached, or that a further alert of it did
    alert_id: str
    series: str


class Told(NamedTuple):
    """One receiver's notifications of one event and status. Times are the wall clock's."""

    receiver: str
    event: str
    status: str  # pending, held, sent, skipped or failed
    detail: str | None  # the last error, or why they are held or were skipped
    alerts: int
    first_sent: int | None
    last_sent: int | None


class Note(NamedTuple):
    alert_id: str
    series: str
    text: str


@dataclass(frozen=True)
class IncidentDetail(StoredIncident):
    """Its alerts may be very many: page through `find_alerts` with `AlertFilter(incident=...)`."""

    series: list[Part]  # the most involved first
    escalations: list[Escalation]  # oldest first, from the alert with which it came to notify
    told: list[Told]
    notes: list[Note]


@dataclass(frozen=True, kw_only=True)
class IncidentFilter:
    """An incident must meet every part that is set. Each word of `text` must occur in it."""

    text: str = ""
    state: State | None = None
    severity: Severity = "info"  # and above
    verdict: Verdict | None = None
    monitor: str | None = None
    entity: str | None = None  # any of those that it struck
    series: str | None = None  # has an alert in it
    kind: str | None = None  # of any of its alerts
    since: int | None = None  # raised at or after
    until: int | None = None  # raised at or before

    def conditions(self) -> list[Any]:
        found: list[Any] = [incidents.c.part_of.is_(None)]
        if self.state is not None:
            found.append(_STATES[self.state])
        if least := SEVERITIES.index(self.severity):
            found.append(incidents.c.severity.in_(SEVERITIES[least:]))
        if self.verdict is not None:
            found.append(_VERDICTS[self.verdict])
        if self.monitor is not None:
            found.append(incidents.c.monitor == self.monitor)
        if self.entity is not None:
            part = incidents.alias()
            own = sa.select(sa.func.coalesce(part.c.part_of, part.c.id))
            found.append(incidents.c.id.in_(own.where(part.c.entity == self.entity)))
        if self.series is not None:  # it has few alerts, so start from those
            own = sa.select(alerts.c.incident).where(alerts.c.series == self.series)
            found.append(incidents.c.id.in_(own))
        if self.kind is not None:
            found.append(_has_alert(alerts.c.kind == sa.literal(self.kind, UserText)))
        if self.since is not None:
            found.append(incidents.c.raised >= self.since)
        if self.until is not None:
            found.append(incidents.c.raised <= self.until)
        for word in self.text.split():
            own_words = (contains(incidents.c[name], word) for name in _SEARCHED)
            theirs = (contains(alerts.c[name], word) for name in _SEARCHED_OF_ALERTS)
            found.append(sa.or_(*own_words, *marked(_MARKS, word), _has_alert(sa.or_(*theirs))))
        return found


def find_incidents(
    store: Store,
    wanted: IncidentFilter,
    limit: int | None,
    offset: int = 0,
    *,
    gravest_first: bool = False,
) -> list[StoredIncident]:
    """The newest first."""
    order = [*([_RANK.desc()] if gravest_first else []), incidents.c.raised.desc(), incidents.c.id]
    query = _WITH_MARKS.where(*wanted.conditions()).order_by(*order).limit(limit).offset(offset)
    return [_stored(row._mapping) for row in store.rows(query)]


def page_incidents(
    store: Store, wanted: IncidentFilter, limit: int, after: Place | None
) -> list[tuple[Place, StoredIncident]]:
    """The last opened first, an order that no later alert changes."""
    query = _WITH_MARKS.where(*wanted.conditions(), *older(incidents.c.opened, after))
    rows = store.rows(query.order_by(incidents.c.opened.desc(), incidents.c.id).limit(limit))
    return [((row.opened, row.id), _stored(row._mapping)) for row in rows]


def shape_names(store: Store, ids: Sequence[str]) -> dict[str, str]:
    """For those of the incidents that have a named shape: that of the first such alert."""
    name = sa.func.coalesce(alerts.c.shape_name, alerts.c.shape)
    query = sa.select(alerts.c.incident, name).where(alerts.c.incident.in_(ids), name.is_not(None))
    return {row[0]: row[1] for row in store.rows(query.order_by(alerts.c.raised.desc()))}


def count_incidents(store: Store, wanted: IncidentFilter) -> int:
    query = sa.select(sa.func.count()).select_from(incidents).where(*wanted.conditions())
    return int(store.value(query))


def open_incidents_by_severity(store: Store) -> dict[str, int]:
    query = sa.select(incidents.c.severity, sa.func.count()).group_by(incidents.c.severity)
    rows = store.rows(query.where(*IncidentFilter(state="open").conditions()))
    return dict.fromkeys(SEVERITIES, 0) | {row[0]: row[1] for row in rows}


def present_id(store: Store, incident_id: str) -> str | None:
    """The id by which an incident goes now, as it may have become part of a widespread one."""
    own = incidents.c.id == sa.literal(incident_id, UserText)
    query = sa.select(sa.func.coalesce(incidents.c.part_of, incidents.c.id)).where(own)
    found: str | None = store.value(query)
    return found


def existing_id(store: Store, incident_id: str) -> str:
    if (id_ := present_id(store, incident_id)) is None:
        raise NotFound(f"There is no incident {incident_id!r}")
    return id_


def get_incident(store: Store, incident_id: str) -> IncidentDetail | None:
    if (id_ := present_id(store, incident_id)) is None:
        return None
    stored = _stored(store.rows(_WITH_MARKS.where(incidents.c.id == id_))[0]._mapping)
    with store.read() as connection:
        members = list(read_members(connection, [id_]))
    if not members:  # it has just become a part
        return get_incident(store, id_)
    _, own, involved = members[0]
    notifying = [one for one in own if one.rank]
    rises = [
        Escalation(one.escalated_at or one.notified, "critical", one.id, one.series)
        for one in notifying
        if one.severity == "critical"
    ]
    opener = min(notifying, key=lambda one: (one.notified, one.id), default=None)
    if opener and all(rise.time > opener.notified for rise in rises):
        rises.append(Escalation(opener.notified, "warning", opener.id, opener.series))
    noted = sa.select(alerts.c.id, alerts.c.series, alerts.c.note).order_by(alerts.c.raised)
    noted = noted.where(alerts.c.incident == id_, alerts.c.note.is_not(None))
    return IncidentDetail(
        **vars(stored),
        series=Tally(own, involved).parts,
        escalations=sorted(rises),
        told=_told(store, id_),
        notes=list(map(Note._make, store.rows(noted))),
    )


def _told(store: Store, id_: str) -> list[Told]:
    keys = outbox.c.receiver, outbox.c.event, outbox.c.status, outbox.c.detail
    totals = sa.func.count(), sa.func.min(outbox.c.first_sent), sa.func.max(outbox.c.sent)
    query = sa.select(*keys, *totals).join(alerts, alerts.c.id == outbox.c.alert_id)
    query = query.where(alerts.c.incident == id_).group_by(*keys)
    return list(map(Told._make, store.rows(query.order_by(sa.func.min(outbox.c.created), *keys))))


def _stored(row: Any) -> StoredIncident:
    verdict = None if row["verdict"] is None else bool(row["verdict"])
    marks = row["acknowledged"], row["acknowledged_by"], verdict
    return StoredIncident(incident_from_row(row), *marks)


def alert_ids(store: Store, incident_id: str) -> list[str]:
    """In the order in which they were raised."""
    query = sa.select(alerts.c.id).where(alerts.c.incident == existing_id(store, incident_id))
    return store.column(query.order_by(alerts.c.raised, alerts.c.id))


def acknowledge_incident(store: Store, incident_id: str, user: str | None) -> None:
    """Warnings that join it later are not told either, unless they are of a limit or a silence."""
    for page in pages(alert_ids(store, incident_id)):
        queries_triage.acknowledge(store, page, user)


def unacknowledge_incident(store: Store, incident_id: str) -> None:
    for page in pages(alert_ids(store, incident_id)):
        own = alerts.update().where(alerts.c.id.in_(page))
        store.change(own.values(acknowledged=None, acknowledged_by=None))


def accept_incident(store: Store, incident_id: str, user: str | None) -> None:
    """End those of its alerts that are settled and open."""
    for page in pages(alert_ids(store, incident_id)):
        queries_triage.accept(store, page, user)


def give_incident_verdict(store: Store, incident_id: str, verdict: bool | None) -> None:
    """It is given to each of its alerts, and so bears on each series' look-alikes."""
    feedback.give_verdicts(store, alert_ids(store, incident_id), verdict)


def add_incident_note(store: Store, incident_id: str, note: str) -> None:
    """It is kept with the first alert."""
    queries_triage.add_note(store, alert_ids(store, incident_id)[0], note)
