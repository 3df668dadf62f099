"""One monitor's loop: poll, process, commit, acknowledge."""

import threading
import time
import traceback
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from tsmon.engine.rules import unmatched_rules
from tsmon.errors import InputError, ServiceError
from tsmon_streams import logs
from tsmon_streams.errors import NotThereYet, describe
from tsmon_streams.metrics import Metrics
from tsmon_streams.plan import MonitorPlan
from tsmon_streams.sources.source import Delivery
from tsmon_streams.store.database import DiskFull
from tsmon_streams.store.feedback import read_feedback
from tsmon_streams.store.monitors import take_up
from tsmon_streams.store.moves import grown_to
from tsmon_streams.store.notices import add_notice, series_names, split_series
from tsmon_streams.store.partitions import Claim, Fenced
from tsmon_streams.store.rules import record_rules
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.store.workers import Membership, monitor_duty
from tsmon_streams.worker.checkpoints import Checkpoints
from tsmon_streams.worker.live import LivePartition
from tsmon_streams.worker.moves import Moves
from tsmon_streams.worker.partition import MonitorPartition, Route
from tsmon_streams.worker.reader import SourceFailed, SourceReader
from tsmon_streams.worker.relearning import SLICE
from tsmon_streams.worker.retry import LONGEST_REST, Backoff, RetryingDecoder, rest_after_failure

_POLL_SECONDS = 0.2
_RULE_CHECK_SECONDS = 600  # for the series to show up
_CHECK_SECONDS = 1.0
_UNHEARD_SECONDS = 15.0
_ALERTS_LOGGED = 20  # of one step


class Runner:
    """Runs until `stop` is set, then checkpoints. After a failure it starts again."""

    def __init__(
        self, plan: MonitorPlan, member: Membership, route: Route, metrics: Metrics
    ) -> None:
        self.plan, self.name = plan, plan.settings.name
        self.stop = threading.Event()
        self.backoff = Backoff(self.stop, monitor=self.name)
        self.has_worked = False
        self.failure: Exception | None = None  # the latest
        self.is_last_run = False  # whether the monitor is to be removed, or to change its kind
        self._restarts = Backoff(self.stop, LONGEST_REST, monitor=self.name)
        self._refusing = False
        self.live: dict[int, LivePartition] = {}
        self._member, self._store, self._route, self._metrics = member, member.store, route, metrics
        self._checkpoints = Checkpoints(plan.service.checkpoint_every.seconds, self._commit)
        self._labels = plan.labels()
        self._readers: list[SourceReader] = []  # the readings, then any labels
        self._checks_due = self._relearning_due = 0.0
        self._rules_due = time.monotonic() + _RULE_CHECK_SECONDS
        self._reached = time.monotonic()  # when the source last told how much is waiting

    @property
    def problem(self) -> str | None:
        unheard = self.live and time.monotonic() - self._reached > _UNHEARD_SECONDS
        of_sources = filter(None, [reader.source.problem for reader in self._readers])
        known = self.backoff.problem or self._restarts.problem or next(of_sources, None)
        return known or ("no answer from its source" if unheard else None)

    def run(self, until_caught_up: bool = False, fail_at_once: bool = True) -> None:
        """With `fail_at_once`, a source that cannot be opened the first time is a failure."""
        while not self.stop.is_set():
            try:
                self._run(until_caught_up, fail_at_once)
                return
            except Exception as error:
                if until_caught_up or self.stop.is_set() or isinstance(error, DiskFull):
                    raise
                problem = describe(error)
                traceback.clear_frames(error.__traceback__)  # they hold the state that is let go
                self.failure, fail_at_once = error, False
            for number in list(self.live):
                self._drop(number)
            rest_after_failure(self.name, problem, self._store, self._restarts)

    def _run(self, until_caught_up: bool, fail_at_once: bool) -> None:
        try:
            while not self.stop.is_set():
                try:
                    if self._is_on_duty():
                        self._open()
                        fail_at_once = False
                        self._consume(until_caught_up)
                        break
                    fail_at_once = False
                except SourceFailed as failure:
                    absent = isinstance(failure.error, NotThereYet) and not until_caught_up
                    if fail_at_once and not absent:
                        raise failure.error from None
                    self._close()
                    self.backoff.wait(failure.error)
                except Fenced:
                    self._close()
                    self._drop(WHOLE)
                    self.stop.wait(_CHECK_SECONDS)
            self._save()
            if until_caught_up and not self.stop.is_set():
                self._check_rules()
        finally:
            self._close()

    def _is_on_duty(self) -> bool:
        """A monitor with a single owner runs on one worker, while the others stand by."""
        if self.backoff(self._take_duty):
            return True
        logs.info("standing by", monitor=self.name)
        while not self.stop.wait(_CHECK_SECONDS) and not self.backoff(self._take_duty):
            pass
        return not self.stop.is_set()

    def _take_duty(self) -> bool:
        if not take_up(self._store, self.name, self.plan.form):
            return False
        return self.plan.shared or self._member.take(monitor_duty(self.name))

    def _open(self) -> None:
        self.backoff(partial(record_rules, self._store, self.plan.settings))
        retrying = partial(RetryingDecoder, backoff=self.backoff)
        fields = self.backoff(partial(self.plan.input_fields, self._store))
        self._readers.append(SourceReader(partial(self.plan.open_source, fields, retrying), ""))
        if self.plan.label_source and self._labels:
            self._readers.append(
                SourceReader(partial(self.plan.open_labels, self._labels), "labels ")
            )
        self.backoff.recovered()

    def _close(self) -> None:
        for live in self.live.values():
            live.progress.lag, live.progress.caught_up = None, False
        while self._readers:
            self._readers.pop().source.close()

    def _consume(self, until_caught_up: bool) -> None:
        readings = self._readers[0]
        while not self.stop.is_set():
            try:
                self._step()
            except Fenced:
                if not self.plan.shared:
                    raise
                self._recover_from_fence()
            self.has_worked = True
            self._restarts.recovered()
            if readings.source.ended or (until_caught_up and self._has_caught_up()):
                return

    def _step(self) -> None:
        readings, *labels = self._readers
        if (parts := readings.source.parts()) is None:
            readings.started.clear()  # whatever comes back starts from its stored position
            readings.poll(_POLL_SECONDS)
            return
        self._follow(parts)
        if time.monotonic() >= self._checks_due:
            self._periodic_checks()
        # Labels come first, so that a catch-up knows all that an unbroken run would have known.
        waiting = any(self._take(reader, 0) or not reader.is_drained() for reader in labels)
        if waiting:
            self._take(labels[0], _POLL_SECONDS)
        else:
            self._take(readings, _POLL_SECONDS if self._checkpoints.number is None else 0)
        for number, live in self.live.items():
            backlogs = readings.backlogs(parts if number == WHOLE else [number])
            parts_to_pause = live.advance(backlogs)
            if number == WHOLE:
                readings.source.hold_back(parts_to_pause)
            if live.progress.lag is not None:
                self._reached = time.monotonic()
                self._metrics.lag.labels(self.name, number).set(live.progress.lag)
            if live.needs_commit:
                self._commit(number)
        for reader in self._readers:
            reader.acknowledge()
        self._checkpoints.work({number: live.partition for number, live in self.live.items()})
        if time.monotonic() >= self._relearning_due:
            self._relearn()

    def _relearn(self) -> None:
        """One slice of the outdated series. While readings wait, they get half of the time."""
        started = time.monotonic()
        for number, live in self.live.items():
            if live.partition.relearn(SLICE):
                self._commit(number)
                behind, now = any(one.progress.lag for one in self.live.values()), time.monotonic()
                self._relearning_due = now + (now - started) * behind
                return
        self._relearning_due = started + _CHECK_SECONDS

    def _take(self, reader: SourceReader, seconds: float) -> bool:
        by_number: dict[int, list[tuple[str, Delivery]]] = {}
        for delivery in reader.poll(seconds):
            number = delivery.part if self.plan.shared else WHOLE
            by_number.setdefault(number, []).append((reader.label(delivery.part), delivery))
        for number, deliveries in by_number.items():
            self.live[number].take(deliveries, self.plan.spans_series and len(reader.started) > 1)
        while reader.source.notices:
            self._notice(*reader.source.notices.pop(0))
        return bool(by_number)

    def _follow(self, parts: Collection[int]) -> None:
        """Load the partitions that have come to this worker, and drop those that have left it."""
        numbers = set(parts) if self.plan.shared else {WHOLE}
        for number in self.live.keys() - numbers:
            self._drop(number)
        for number in sorted(numbers - self.live.keys()):
            self.live[number] = self.backoff(partial(self._load, number))
            self._checks_due = 0.0
        self._rules_due = time.monotonic() + _RULE_CHECK_SECONDS
        for reader in self._readers:
            for part in reader.unstarted():
                live = self.live[part if self.plan.shared else WHOLE]
                position = live.partition.claim.position(reader.label(part))
                reader.source.recall(live.partition.state.notes)
                reader.start(part, position, live.partition.state.receipts)
                if reader is self._readers[0]:
                    live.begin(reader.source)

    def _load(self, number: int) -> LivePartition:
        started = time.monotonic()
        claim = Claim(self._store, self.name, number, self._member.id, self.plan.exports)
        partition = MonitorPartition(claim, self.plan.settings, self.backoff)
        seconds = round(time.monotonic() - started, 3)
        logs.info("partition loaded", monitor=self.name, partition=number, seconds=seconds)
        moves = Moves(partition, self.backoff) if self.plan.shared else None
        return LivePartition(partition, self.plan.service, moves)

    def _drop(self, number: int) -> None:
        if self.live.pop(number, None):
            self._metrics.lag.remove(self.name, number)
            logs.info("partition dropped", monitor=self.name, partition=number)
        self._checkpoints.forget(number)
        self._labels = self.plan.labels()
        for reader in self._readers:
            reader.started.discard(number)

    def _recover_from_fence(self) -> None:
        """Let go of what another worker took. If the group says it is ours, it is loaded anew."""
        self.backoff(self._take_duty)  # alerts may have been withdrawn while this one was frozen
        for number, live in list(self.live.items()):
            if not self.backoff(live.partition.claim.is_current):
                self._drop(number)
            elif live.needs_commit:
                with suppress(Fenced):
                    self._commit(number)
        self.stop.wait(2 * _CHECK_SECONDS)  # long enough for a heartbeat to bring the news
        self._readers[0].poll(0)
        self._readers[0].started.clear()

    def _commit(self, number: int) -> None:
        live = self.live[number]
        raised, counts = live.partition.commit(self._route)
        live.committed()
        if live.partition.refuses_series and not self._refusing:
            self._refusing = True
            self._notice(
                "series refused",
                "New series are refused: it has `max_series` of them, or as many as the memory "
                "holds. Those that it knows go on. Give it more memory, or set `forget_after`.",
            )
        if live.lacked_room():
            self._notice(
                "series not scored",
                "The memory holds no more detectors, so some new series are stored and checked "
                "against their limits, but not scored. Give it more memory, or set `forget_after`.",
            )
        self._metrics.count(self.name, counts, [alert.severity for alert in raised])
        for alert in raised[:_ALERTS_LOGGED]:
            names = ("monitor", "series", "id", "kind", "severity", "summary")
            logs.info("alert", **{name: getattr(alert, name) for name in names})

    def _periodic_checks(self) -> None:
        self._checks_due = time.monotonic() + _CHECK_SECONDS
        self._refusing = False
        if not self.live:
            return
        after = min(live.progress.feedback for live in self.live.values())
        news = self.backoff(partial(read_feedback, self._store, self.name, after))
        for live in self.live.values():
            for id_, feedback in news:
                if id_ > live.progress.feedback:
                    live.partition.offer(feedback)
                    live.progress.feedback = id_
        try:
            for verdicts in self._labels.from_file() if self._labels else ():
                self.live[WHOLE].partition.offer(verdicts)
        except InputError as error:
            self._notice("labels", str(error))
        if time.monotonic() > self._rules_due and self._has_caught_up():
            self._check_rules()
        if self.plan.shared:
            for name in self._settle_moves():
                self._notice(
                    "split series",
                    f"Series {name!r} arrives on more than one partition, so each learns from a "
                    "part of it. Give its messages one key, such as the series name.",
                )

    def _settle_moves(self) -> list[str]:
        """Gives some of the series that have not moved, but are split."""
        if not (twice := self.backoff(partial(split_series, self._store, self.name))):
            return []
        if not (count := self.backoff(partial(grown_to, self._store, self.name))):
            return twice
        split: set[str] = set()
        for live in self.live.values():
            if live.moves and live.progress.caught_up:
                live.moves.let_go(count)
                split |= live.moves.split
        return sorted(split)[: len(twice)]

    def _check_rules(self) -> None:
        if self.plan.settings.series and (
            names := self.backoff(partial(series_names, self._store, self.name))
        ):
            self._rules_due = float("inf")
            for pattern in unmatched_rules(self.plan.settings, names):
                self._notice("unused rule", f"The rule for {pattern!r} matched no series so far.")

    def _notice(self, kind: str, message: str) -> None:
        if self.backoff(partial(add_notice, self._store, self.name, kind, message)):
            logs.warning(kind, monitor=self.name, message=message)

    def _has_caught_up(self) -> bool:
        held = any(live.partition.state.held for live in self.live.values())
        return not held and all(reader.is_drained() for reader in self._readers)

    def _save(self) -> None:
        try:
            for live in self.live.values() if self.is_last_run else ():
                live.flush()
            self._checkpoints.finish({n: live.partition for n, live in self.live.items()})
            if not self.plan.shared:
                self._member.give_up(monitor_duty(self.name))
        except Fenced:
            pass  # the journal has it all
        except ServiceError as error:
            logs.warning("no last checkpoint", monitor=self.name, problem=str(error))
