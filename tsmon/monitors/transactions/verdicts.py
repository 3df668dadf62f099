"""Verdicts wait here until their event has been scored and their time has come."""

import numpy as np

from tsmon.arrays import Ints
from tsmon.engine.processor import Snapshot, Verdicts
from tsmon.monitors.labels import AFTER_DELAY
from tsmon.monitors.saving import dump, load
from tsmon.monitors.tokens import NONE, tokenise
from tsmon.monitors.transactions.history import EventHistory
from tsmon.monitors.transactions.totals import BAD, GENUINE, Changes

_KEY = "verdicts"


class WaitingVerdicts:
    """Of two verdicts on one event the later counts; of two at one time, the bad one."""

    def __init__(self, delay: int, limit: int) -> None:
        self._delay, self._limit = int(delay), limit
        self._waiting = np.zeros((3, 0), np.int64)  # ids, labels, and when each is known
        self._told: list[Ints] = []
        self._changed = False

    def add(self, verdicts: Verdicts) -> None:
        labels = np.where(verdicts.bad, BAD, GENUINE)
        told = np.array([tokenise(verdicts.event_ids), labels, verdicts.known], np.int64)
        self._told.append(told[:, told[0] != NONE])
        self._changed = True

    def due(self, history: EventHistory, latest: int) -> Changes:
        """The labels that change as the latest events of the history are scored."""
        log, (ids, labels, known) = history.log, self._gathered()
        times, rows = log["time"], history.ids.find(ids)
        found = np.flatnonzero(rows >= 0)
        rows, labels, known = rows[found], labels[found], known[found]
        known = np.where(known == AFTER_DELAY, times[rows] + self._delay, known)
        start = len(log) - latest
        at = np.maximum(start + np.searchsorted(times[start:], known), rows + 1)
        order = np.flatnonzero(at < len(log))
        if not len(order):
            return Changes(order, order, order)
        self._waiting, self._changed = np.delete(self._waiting, found[order], axis=1), True
        order = order[np.lexsort((labels[order], known[order], at[order]))]
        since = log["known"][rows[order]]
        tied = (known[order] == since) & (labels[order] == BAD)
        order = order[(known[order] > since) | tied]
        np.maximum.at(log["known"], rows[order], known[order])
        log.touch(rows[order])
        return Changes(at[order], rows[order], labels[order])

    def _gathered(self) -> Ints:
        if self._told:
            every = np.concatenate([self._waiting, *self._told], axis=1)
            order = np.lexsort(every)
            repeats = order[1:][(every[:, order[1:]] == every[:, order[:-1]]).all(axis=0)]
            every, self._told = np.delete(every, repeats, axis=1), []
            # Past the limit, drop genuine verdicts first: that is what an unlisted event becomes.
            kept = np.sort(np.argsort(every[1], kind="stable")[-self._limit :])
            self._waiting = np.ascontiguousarray(every[:, kept])
        return np.ascontiguousarray(self._waiting)

    def snapshot(self, changed_only: bool) -> Snapshot:
        wanted, self._changed = self._changed or not changed_only, False
        return {_KEY: dump(waiting=self._gathered())} if wanted else {}

    def restore(self, snapshot: Snapshot) -> None:
        if parts := load(snapshot, _KEY):
            self._waiting = parts["waiting"]
