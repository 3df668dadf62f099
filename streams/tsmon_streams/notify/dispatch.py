"""From the outbox to one receiver: filter, group, send, record.

A message's key is stored before it is sent, so a retry is the same message, even after a crash.
Unfinished messages are tried oldest first, and new ones pass those that fail again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from tsmon.batch import SECOND
from tsmon_streams import logs
from tsmon_streams.notification import Outbox, OutboxEntry
from tsmon_streams.notify.channel import Away, Channel, Refused, TooLarge, Undelivered
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.quiet import MAINTENANCE, SILENCED, Quiet
from tsmon_streams.notify.routing import LOOK_AGAIN, EntryFilter
from tsmon_streams.notify.settings import NotifySettings

MOST_ATTEMPTS = 8  # about a minute of them, before the fault is put down to the message
_FIRST_WAIT = SECOND // 2
_LONGEST_WAIT = 60 * SECOND
_REVIEW = 300 * SECOND  # of what is held, in case a silence came and went unseen

Entries = Sequence[OutboxEntry]
Results = Iterator[Undelivered | None]


class Dispatcher:
    def __init__(
        self, channel: Channel, settings: NotifySettings, outbox: Outbox, clock: Callable[[], int]
    ) -> None:
        self._channel, self._settings, self._outbox, self._clock = channel, settings, outbox, clock
        self._name = channel.receiver.name
        self._failure: Undelivered | None = Undelivered()  # None if the last attempt succeeded
        self._found_away = False  # in this round
        self._paused_until = 0  # by Retry-After
        self._retry_at = 0  # for unfinished messages
        self._new_at, self._new_wait = 0, _FIRST_WAIT  # for new ones, while the receiver fails
        self._gathering_until = 0
        self._in_force: set[object] = set()  # the silences and maintenance windows, as last seen
        self._reviewed = clock()  # what was held before then must be judged again

    def deliver(self, at_once: bool = False) -> Results:
        """Send what is ready, and yield each attempt's error or None. `at_once` skips our waits."""
        if self._clock() < self._paused_until:
            return
        self._found_away = False
        new = self._ready(at_once)
        # A receiver that has just come back should hear the older news first.
        is_time = at_once or self._clock() >= self._retry_at or (new and self._failure)
        if is_time and (unfinished := self._unfinished()):
            # The store keeps a Retry-After across a restart.
            self._paused_until = max(entry.due or 0 for one in unfinished for entry in one)
            self._retry_at = 0
            for entries in unfinished:
                yield from self._send(entries)
            new = self._ready(at_once)
        elif is_time:  # nothing is left that could show the receiver to be back
            self._new_at = 0
        size = self._channel.max_alerts or len(new) or 1
        for at in range(0, len(new), size):
            if self._is_away():
                return
            yield from self._send(self._begin(new[at : at + size]))
            if self._failure and not isinstance(self._failure, Refused | Away):
                # Each new message that fails is one more to deliver when the receiver is back,
                # so ever fewer are begun, and alerts gather meanwhile.
                self._new_at = self._clock() + self._new_wait
                self._new_wait *= 2
                return

    def _is_away(self) -> bool:
        return self._found_away or self._clock() < self._paused_until

    def _ready(self, at_once: bool) -> Entries:
        """The entries for new messages."""
        now = self._clock()
        if now < max(self._gathering_until, self._new_at) and not at_once:
            return []
        self._extend_holds(now)
        entries = self._filter(self._outbox.due(self._name, now), at_once)
        if entries and self._channel.grouped and not at_once:
            # While alerts keep coming they wait for each other, so that a storm is one message.
            times = [entry.due or now for entry in entries]
            self._gathering_until = min(
                max(times) + self._settings.group_wait, min(times) + self._settings.group_limit
            )
        return entries if at_once or now >= self._gathering_until else []

    def _extend_holds(self, now: int) -> None:
        """Until a silence or a window ends, the open alerts that they hold need not be read."""
        in_force = self._quiet(now).in_force(now)
        if not in_force >= self._in_force or now - self._reviewed > _REVIEW:
            self._reviewed = now
        self._in_force = set(in_force)
        if in_force:
            due = range(self._reviewed + LOOK_AGAIN + 1, now + 1)
            self._outbox.extend_holds(self._name, (SILENCED, MAINTENANCE), due, now + LOOK_AGAIN)

    def _quiet(self, since: int) -> Quiet:
        return Quiet(self._outbox.silences(since), self._settings.maintenance)

    def _unfinished(self) -> list[Entries]:
        messages = defaultdict(list)
        for entry in self._filter(self._outbox.unfinished(self._name)):
            messages[entry.message_key].append(entry)
        return list(messages.values())

    def _filter(self, entries: Entries, at_once: bool = False) -> Entries:
        if not entries:
            return []
        since = min(entry.created for entry in entries) - self._settings.stale_after
        quiet, now = self._quiet(since), self._clock()
        self._in_force |= quiet.in_force(now)
        entry_filter = EntryFilter(self._channel, self._settings, quiet, now, at_once)
        verdicts = [(entry, entry_filter.set_aside(entry)) for entry in entries]
        changed = [kept for entry, kept in verdicts if kept and kept is not entry]
        self._outbox.update(self._name, changed)
        return [entry for entry, kept in verdicts if not kept]

    def _begin(self, entries: Entries) -> Entries:
        entries = self._keyed(entries)
        self._outbox.update(self._name, entries)
        return entries

    def _keyed(self, entries: Entries) -> Entries:
        events = sorted(f"{entry.alert.id} {entry.event} {entry.sent}" for entry in entries)
        key = hashlib.sha256("\n".join([self._name, *events]).encode()).hexdigest()[:32]
        return [
            replace(
                entry,
                message_key=key,
                labels=self._channel.labels(entry),
                status="pending" if entry.status == "held" else entry.status,
            )
            for entry in entries
        ]

    def _send(self, entries: Entries) -> Results:
        if self._is_away():
            return
        key = str(entries[0].message_key)
        message = Message(key, entries, self._clock(), self._settings.dashboard_url)
        took_the_last = self._failure is None
        self._failure = error = self._attempt(message)
        halves: Sequence[Entries] = ()
        if error is None:
            self._record_sent(message)
        else:
            halves = self._record_failure(message, error, took_the_last)
        yield error
        for half in halves:
            yield from self._send(half)

    def _attempt(self, message: Message) -> Undelivered | None:
        try:
            self._channel.send(message)
        except Undelivered as error:
            return error
        except Exception as error:  # a fault in one channel must not stop the service
            return Undelivered(f"Sending raised {type(error).__name__}")  # its text may be secret
        return None

    def _record_sent(self, message: Message) -> None:
        now = self._clock()
        sent = [
            replace(
                entry,
                status="sent",
                sent=now,
                first_sent=entry.first_sent or now,
                due=self._next_reminder(entry, now),
                attempts=0,
                detail=None,
                message_key=None,
            )
            for entry in message.entries
        ]
        self._outbox.update(self._name, sent)
        self._new_at, self._new_wait = 0, _FIRST_WAIT
        if not all(entry.is_repeat for entry in message.entries):
            logs.info("notified", receiver=self._name, title=message.title)

    def _record_failure(
        self, message: Message, error: Undelivered, took_the_last: bool
    ) -> Sequence[Entries]:
        """Give the message's halves, if they are to be tried in its place."""
        now = self._clock()
        self._paused_until = now + int(error.retry_after * SECOND)
        attempts = max(entry.attempts for entry in message.entries) + 1
        entries = [
            replace(entry, attempts=attempts, detail=str(error), due=self._paused_until)
            for entry in message.entries
        ]
        retry_at = now + min(_FIRST_WAIT << min(attempts - 1, 16), _LONGEST_WAIT)
        self._retry_at = min(self._retry_at, retry_at) if self._retry_at > now else retry_at
        if isinstance(error, Away):
            self._found_away, self._new_at = True, self._retry_at
        is_suspect = isinstance(error, Refused) or (took_the_last and not isinstance(error, Away))
        is_at_fault = isinstance(error, TooLarge) or (is_suspect and attempts >= MOST_ATTEMPTS)
        halves: Sequence[Entries] = ()
        if is_at_fault and (middle := len(entries) // 2):
            halves = self._keyed(entries[:middle]), self._keyed(entries[middle:])
            entries = [*halves[0], *halves[1]]
        elif is_at_fault and isinstance(error, Refused):
            logs.warning("notification refused", receiver=self._name, title=message.title)
            due = self._next_reminder(entries[0], now) if entries[0].is_repeat else None
            entries = [replace(entries[0], status="failed", due=due, message_key=None)]
        self._outbox.update(self._name, entries)
        return halves

    def _next_reminder(self, entry: OutboxEntry, now: int) -> int | None:
        repeat = self._channel.repeat
        return now + repeat if repeat and entry.is_opening and entry.alert.end is None else None
