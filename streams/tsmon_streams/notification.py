"""What passes between the store's outbox and the notifier, which know nothing of each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from tsmon.alerts.alert import Alert
from tsmon.incidents.incident import Incident

# In the order in which they happen. "settled" is of an alert that stays open, and "resolved" stands
# for every end: the alert's `state` says which it was.
Event = Literal["raised", "escalated", "settled", "resolved"]
OPENINGS = ("raised", "escalated")  # either can be the first that a receiver hears of an alert


class Opening(NamedTuple):
    """How a receiver was told that an alert is open, or may have been."""

    labels: dict[str, str] | None
    first_sent: int | None


class IncidentNews(NamedTuple):
    """An incident, and where it has several alerts, what one receiver knows of it."""

    incident: Incident
    last_told: int | None = None
    told_critical: bool = False
    acknowledged: bool = False  # any of its alerts is


class OutboxEntry(Struct, frozen=True, kw_only=True):
    """One event of one alert, for one receiver. Times are the wall clock's, in nanoseconds."""

    event: Event
    created: int
    status: Literal["pending", "held", "sent", "skipped", "failed"] = "pending"
    detail: str | None = None
    due: int | None = None
    attempts: int = 0
    message_key: str | None = None
    sent: int | None = None
    first_sent: int | None = None
    labels: dict[str, str] | None = None  # by which the receiver knows the alert
    # The rest is read along with it, and not written back.
    alert: Alert
    news: IncidentNews
    acknowledged: bool = False
    openings: tuple[Opening, ...] = ()
    announced: bool = False  # this receiver has been told of the alert
    announcing: bool = False  # an attempt to tell it so has begun, and another is to come
    attempted: bool = False  # an attempt to tell it so has failed, and yet may have arrived
    superseded: bool = False  # it has been told of a later event
    catching_up: bool = False  # the alert's partition is behind, so its end may be yet to be read

    @property
    def incident(self) -> Incident:
        return self.news.incident

    @property
    def is_repeat(self) -> bool:
        return self.sent is not None

    @property
    def is_opening(self) -> bool:
        return self.event in OPENINGS


@dataclass(frozen=True)
class Silence:
    monitor: str | None
    series: str
    starts: int
    ends: int


class Outbox(Protocol):
    def due(self, receiver: str, now: int) -> list[OutboxEntry]:
        """The entries to look at that are in no message yet, oldest first."""

    def unfinished(self, receiver: str) -> list[OutboxEntry]:
        """The entries of messages that were begun and not delivered, oldest first."""

    def update(self, receiver: str, entries: Sequence[OutboxEntry]) -> None: ...

    def extend_holds(self, receiver: str, reasons: Sequence[str], due: range, until: int) -> None:
        """Put off the entries held for these reasons whose alerts are open and unacknowledged."""

    def silences(self, since: int) -> list[Silence]:
        """Those that had not ended by then."""
