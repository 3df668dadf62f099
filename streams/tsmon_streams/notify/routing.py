"""Whether an entry of the outbox is to be sent, to wait, or to be skipped."""

from dataclasses import dataclass

from msgspec.structs import replace

from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND
from tsmon_streams.notification import OutboxEntry
from tsmon_streams.notify.channel import Channel
from tsmon_streams.notify.quiet import Quiet
from tsmon_streams.notify.settings import NotifySettings

LOOK_AGAIN = 5 * SECOND
_TOLD_LATELY = "the receiver has just heard of its incident"
_CATCHING_UP = "its source is catching up"


@dataclass(frozen=True)
class EntryFilter:
    channel: Channel
    settings: NotifySettings
    quiet: Quiet
    now: int
    at_once: bool = False

    def set_aside(self, entry: OutboxEntry) -> OutboxEntry | None:
        """The entry as it is to be kept; or None, if it is to be sent."""
        if entry.is_repeat:
            return self._repeat(entry)
        if entry.superseded:
            return _skip(entry, "the receiver has had later news of it")
        if entry.message_key:  # it may have arrived, so it is too late to hold it back
            return None
        kept = self._opening(entry) if entry.is_opening else self._closing(entry)
        return kept or (self._hold(entry, _TOLD_LATELY) if self._can_wait(entry) else None)

    def _can_wait(self, entry: OutboxEntry) -> bool:
        """Further news of an open incident is gathered, unless it makes matters worse."""
        told = entry.news.last_told
        if self.at_once or not self.channel.grouped or told is None or _is_urgent(entry):
            return False
        return entry.incident.end is None and self.now - told < self.settings.group_interval

    def _opening(self, entry: OutboxEntry) -> OutboxEntry | None:
        alert, stale = entry.alert, self.settings.stale_after
        if entry.event == "raised":
            if entry.acknowledged or (entry.news.acknowledged and not _is_urgent(entry)):
                return _skip(entry, "acknowledged")
            if alert.escalated and (
                self.channel.receiver.severity == "critical" or self.channel.forgets
            ):
                return _skip(entry, "it is told as escalated")
        if alert.end is None:
            if reason := self.quiet.reason(alert, self.now):
                return self._hold(entry, reason)
            is_old = self.now - nanoseconds(alert.raised) > stale
            return self._hold(entry, _CATCHING_UP) if is_old and entry.catching_up else None
        # Judged by when it came to be known, so that a receiver's own outage costs it nothing.
        known = self.now if entry.status == "held" else entry.created
        if known - nanoseconds(alert.end) > stale:
            return _skip(entry, "long over")
        reason = self.quiet.reason(alert, nanoseconds(alert.raised))
        if reason and self.quiet.reason(alert, nanoseconds(alert.end)):
            return _skip(entry, reason)
        return None

    def _repeat(self, entry: OutboxEntry) -> OutboxEntry | None:
        if entry.alert.end is not None or not self.channel.repeat:
            return _remind_at(entry, None)
        if entry.superseded and not self.channel.forgets:  # the escalation reminds from now on
            return _remind_at(entry, None)
        is_quiet = entry.acknowledged or self.quiet.reason(entry.alert, self.now)
        if is_quiet and not self.channel.forgets:
            return _remind_at(entry, self.now + self.channel.repeat)
        return None

    def _closing(self, entry: OutboxEntry) -> OutboxEntry | None:
        if entry.event == "settled" and entry.alert.end is not None:
            return _skip(entry, "it has ended since")
        if not entry.announced:
            if entry.announcing:
                return entry  # an alert's events go in order
            if not entry.attempted:  # a first message that is yet to go will tell of the end
                return _skip(entry, "the receiver had not been told of it")
        if not self.channel.receiver.resolved:
            return _skip(entry, "the receiver wants no resolved notices")
        return None

    def _hold(self, entry: OutboxEntry, reason: str) -> OutboxEntry:
        return replace(entry, status="held", detail=reason, due=self.now + LOOK_AGAIN)


def _is_urgent(entry: OutboxEntry) -> bool:
    alert = entry.alert
    is_worse = alert.severity == "critical" and not entry.news.told_critical
    return entry.is_opening and (is_worse or alert.kind in ("limit", "silent"))


def _skip(entry: OutboxEntry, reason: str) -> OutboxEntry:
    return replace(entry, status="skipped", detail=reason, due=None, message_key=None)


def _remind_at(entry: OutboxEntry, due: int | None) -> OutboxEntry:
    return replace(entry, status="sent", detail=None, due=due, message_key=None)
