"""Sums an incident up from its alerts and its series' parts.

A large incident changes a few alerts at a time, so what each alert and series gives to the sum is
kept, and only the changed ones are worked out again.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from heapq import nsmallest
from typing import NamedTuple

from tsmon.alerts.alert import SEVERITIES, instant
from tsmon.alerts.stirs import Involvement
from tsmon.incidents.incident import DETECTED, AlertFacts, Incident, Part, State, usual_interval

_MOST_UNALERTED = 10  # series that only stirred are named within so many
_STATES: tuple[State, ...] = ("resolved", "withdrawn", "settled", "open")  # a later one prevails


class _Terms(NamedTuple):
    """What an alert gives to its incident, which takes the least or the greatest of each."""

    opener: tuple[bool, int, str]  # those that notify come first
    interval: tuple[bool, int, int]  # likewise
    critical: float  # since when; infinite if it is not
    raised: int
    start: int
    end: float  # infinite while it is open
    rank: int
    state: int
    score: float
    entity: str
    silent: bool


class _Place(NamedTuple):
    """Series rank by peak score. Grave and lasting faults come first, and muted ones last."""

    muted: bool
    mild: bool
    less_score: float
    first: int
    part: Part


class Tally:
    def __init__(self, alerts: Iterable[AlertFacts], involved: Iterable[Involvement]) -> None:
        self._alerts: dict[str, dict[str, AlertFacts]] = defaultdict(dict)  # by series and id
        self._stirs: dict[str, Involvement] = {}  # by series
        self._terms: dict[str, _Terms] = {}
        self._places: list[_Place] = []
        self.update(alerts, involved)

    def __len__(self) -> int:
        return len(self._terms)

    def update(self, alerts: Iterable[AlertFacts], involved: Iterable[Involvement]) -> None:
        """Take new ones, and later forms of known ones. A series' part in it only grows."""
        changed = set()
        for alert in alerts:
            self._alerts[alert.series][alert.id], self._terms[alert.id] = alert, _terms(alert)
            changed.add(alert.series)
        for one in involved:
            known = self._stirs.get(one.series, one)  # from another part of a widespread incident
            self._stirs[one.series] = one._replace(
                first=min(one.first, known.first),
                score=max(one.score, known.score),
                lasting=one.lasting or known.lasting,
            )
            changed.add(one.series)
        self._places = [place for place in self._places if place.part.series not in changed]
        self._places += (
            _place(name, self._alerts[name].values(), self._stirs.get(name)) for name in changed
        )
        self._places.sort()

    @property
    def parts(self) -> list[Part]:
        """The most involved first."""
        parts = [place.part for place in self._places]
        return parts[:_MOST_UNALERTED] + [one for one in parts[_MOST_UNALERTED:] if one.alerts]

    @property
    def opened(self) -> int:
        return min(one.raised for one in self._terms.values())

    def incident(self, id_: str) -> Incident:
        openers, intervals, critical, _, starts, ends, ranks, states, scores, entities, silent = (
            zip(*self._terms.values(), strict=True)
        )
        (_, raised, entity), escalated, end = min(openers), min(critical), max(ends)
        parts, count = self.parts, len(set(entities))
        lead, first = self._lead(parts, max(ranks)), _first_mover(parts)
        return Incident(
            id=id_,
            monitor=lead.monitor,
            entity=entity,
            entities=count,
            severity=SEVERITIES[lead.rank],
            state=_STATES[max(states)],
            start=instant(min(starts)),
            raised=instant(raised),
            escalated=instant(escalated) if raised < escalated < math.inf else None,
            end=instant(max(raised, end)) if end < math.inf else None,
            alerts=len(self),
            series=tuple([part.series for part in parts]),
            first=first,
            kind=lead.kind,
            lead=lead.id,
            score=max(scores),
            summary=_summary(parts, lead, first, count, all(silent)),
            timed=lead.timed,
            interval=-min(intervals)[-1],
        )

    def _lead(self, parts: Sequence[Part], rank: int) -> AlertFacts:
        """The first of the worst alerts, on the most involved series that has one."""
        worst = ([a for a in self._alerts[p.series].values() if a.rank == rank] for p in parts)
        return min(next(filter(None, worst)), key=lambda one: (one.raised, one.id))


def _terms(alert: AlertFacts) -> _Terms:
    rank, notified = alert.rank, alert.notified
    is_critical = rank and alert.severity == "critical"
    return _Terms(
        opener=(not rank, notified, alert.entity),
        interval=(not rank, notified, -usual_interval(alert)),
        critical=(alert.escalated_at or notified) if is_critical else math.inf,
        raised=alert.raised,
        start=alert.start,
        end=math.inf if alert.end is None else alert.end,
        rank=rank,
        state=_STATES.index(_state(alert)),
        score=_score(alert),
        entity=alert.entity,
        silent=alert.kind == "silent",
    )


def _state(alert: AlertFacts) -> State:
    if alert.end is None and alert.settled is None:
        return "open"
    if alert.withdrawn:
        return "withdrawn"
    return "resolved" if alert.settled is None else "settled"


def _place(series: str, alerts: Collection[AlertFacts], stir: Involvement | None) -> _Place:
    stirs = [stir] if stir else []
    first = min([one.start for one in alerts] + [one.first for one in stirs])
    score = max([*map(_score, alerts), *(one.score for one in stirs)])
    is_grave = any(map(_is_grave, alerts)) or any(one.lasting for one in stirs)
    is_muted = bool(alerts) and all(one.muted for one in alerts)
    return _Place(is_muted, not is_grave, -score, first, Part(series, first, score, len(alerts)))


def _is_grave(alert: AlertFacts) -> bool:
    return alert.severity == "critical" or alert.kind not in DETECTED


def _score(alert: AlertFacts) -> float:
    return 0.0 if alert.score is None or math.isnan(alert.score) else alert.score


def _first_mover(parts: Sequence[Part]) -> str | None:
    """Of those with an alert."""
    first, *second = nsmallest(2, ((part.first, part.series) for part in parts if part.alerts))
    return None if second and second[0][0] == first[0] else first[1]


def _summary(
    parts: Sequence[Part], lead: AlertFacts, first: str | None, entities: int, silent: bool
) -> str:
    def short(series: str) -> str:
        return series.removeprefix(f"{lead.entity}/") if entities == 1 else series

    told = f"{short(lead.series)}: {lead.summary}"
    if len(parts) == 1:
        return lead.summary if lead.series == lead.entity else told
    many = f"{entities:,} entities" if entities > 1 else f"{len(parts):,} series"
    if silent:
        return f"{many} went silent. {told}"
    order = f", {short(first)} first and" if first else ","
    most = "" if first == parts[0].series else f" {short(parts[0].series)}"
    return f"{many} moved{order}{most} most. {told}"
