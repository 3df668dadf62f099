"""The monitor of payments and other events."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tsmon.alerts.alert import Alert, finite
from tsmon.alerts.lifecycle import Lifecycle
from tsmon.arrays import Bools, Floats, Ints, as_ints
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Feedback, Outcome, Points, Snapshot, Status, Verdicts, join
from tsmon.engine.rows import NEVER, column_of, require_times, tag_of
from tsmon.monitors.kind import CommonSettings
from tsmon.monitors.saving import dump, load
from tsmon.monitors.tokens import NONE, as_text, key_tokens, tokenise
from tsmon.monitors.transactions.budget import Budget
from tsmon.monitors.transactions.features import KEY, FeatureInput, Frauds
from tsmon.monitors.transactions.history import EventHistory
from tsmon.monitors.transactions.scoring import Assessment, Scorer
from tsmon.monitors.transactions.settings import TransactionSettings
from tsmon.monitors.transactions.verdicts import WaitingVerdicts

_KEY = "transactions"
# Events at a time, so that their facts stay small. A power of two would put all facts of an
# event in one set of the processor's cache.
_CHUNK = 8200
_LARGEST_AMOUNT = 1e18  # a larger one counts as missing, since it would make sums inexact


class TransactionProcessor:
    """An event that is out of order is still scored, as if it had come at the newest time."""

    spans_series = True

    def __init__(self, settings: CommonSettings, table: TransactionSettings) -> None:
        self._settings, self._table = settings, table
        self._scorer = scorer = Scorer(table, settings)
        delay = settings.labels.delay if settings.labels else None
        windows = [window for feature in scorer.features for window in feature.windows]
        streaks = [feature.own for feature in scorer.features if isinstance(feature, Frauds)]
        # Training looks back over `history`, from the newest event whose label is in.
        length = table.history + (delay or 0)
        kept = scorer.names if scorer.learner else []
        self._history = EventHistory(windows, streaks, kept, length, table.max_events, delay)
        self._verdicts = WaitingVerdicts(delay or 0, table.max_events)
        self._budget = Budget(table.daily_budget, settings.zone) if table.daily_budget else None
        sensitivity = 0.5 if settings.sensitivity is None else settings.sensitivity
        self._threshold = min(max(1 - sensitivity, 0.01), 0.99)
        if table.threshold is not None:
            self._threshold = table.threshold
        self._began = self._sealed = NEVER
        self._lifecycle = Lifecycle(settings.name, "transaction")

    def process(self, batch: Batch) -> Outcome:
        if not len(batch):
            return Outcome()
        if self._scorer.features:
            require_times(batch, "Features over windows")
        ids = np.full(len(batch), NONE) if batch.event_ids is None else tokenise(batch.event_ids)
        outcomes = []
        if (overlap := self._overlap(batch.times, ids)).any():
            copies = self._as_amounts(batch.take(overlap))
            outcomes.append(Outcome(Points.unscored(copies, Fate.OVERLAP)))
            batch, ids = batch.take(~overlap), ids[~overlap]
        fields = {
            field: tokenise(tag_of(batch, field)) if field != KEY else key_tokens(batch)
            for field in self._history.fields
        }
        clock = np.maximum(np.maximum.accumulate(as_ints(batch.times)), self._history.clock)
        periods = clock // self._table.refit
        refits = (np.flatnonzero(np.diff(periods)) + 1).tolist() if self._scorer.learner else []
        points, alerts = Points.unscored(self._as_amounts(batch)), []
        for start, stop in pairwise(sorted({*range(0, len(batch), _CHUNK), *refits, len(batch)})):
            if self._scorer.learner and periods[start] > self._history.clock // self._table.refit:
                self._scorer.learner.refit(self._history)
            rows = slice(start, stop)
            tokens = {field: column[rows] for field, column in fields.items()}
            points.scores[rows], raised = self._score(
                batch.take(rows), clock[rows], ids[rows], tokens
            )
            alerts += raised
        return join([Outcome(points, alerts), *outcomes])

    def _overlap(self, times: Ints, ids: Ints) -> Bools:
        """Within the history an id tells a copy from a new event, so only the rest go by time."""
        overlap = times <= self._sealed
        if overlap.any():
            oldest = self._history.log["time"][self._history.oldest]
            overlap &= (ids == NONE) | (times < oldest) | (self._history.ids.find(ids) >= 0)
        return overlap

    def _score(
        self, batch: Batch, clock: Ints, ids: Ints, fields: dict[str, Ints]
    ) -> tuple[Floats, list[Alert]]:
        history, amounts = self._history, column_of(batch, self._table.amount)
        amounts = np.where(abs(amounts) < _LARGEST_AMOUNT, amounts, np.nan)
        if self._began == NEVER:
            self._began = int(clock[0])
        history.append(clock, amounts, ids, fields)
        facts = history.count(len(batch), self._verdicts.due(history, len(batch)))
        evidence = FeatureInput(amounts, facts, (clock - self._began).astype(np.float64))
        assessment = self._scorer.assess(batch, evidence)
        if self._scorer.learner:
            for name, column in zip(self._scorer.names, assessment.table.T, strict=True):
                history.log[f"feature {name}"][-len(batch) :] = column
        return assessment.scores, self._alerts(batch, clock, amounts, assessment)

    def _as_amounts(self, batch: Batch) -> Batch:
        amounts = column_of(batch, self._table.amount)
        return replace(batch, values=amounts[:, None], columns=("value",), tags={})

    def _alerts(self, batch: Batch, clock: Ints, amounts: Floats, found: Assessment) -> list[Alert]:
        broken = np.any(found.broken, axis=1)
        rows = np.flatnonzero(broken | (found.scores >= self._threshold))
        if self._budget and len(rows):
            priorities = np.where(broken[rows], np.inf, found.scores[rows])
            rows = rows[self._budget.grant(clock[rows], priorities)]
        if not len(rows):
            return []
        log, alerts = self._history.log, []
        for row, reasons in zip(rows.tolist(), self._scorer.explain(found, rows), strict=True):
            series, time = batch.names[batch.codes[row]], int(batch.times[row])
            event_id = "" if batch.event_ids is None else as_text(batch.event_ids[row])
            ordinal = event_id or f"#{log.base + len(log) - len(batch) + row}"
            sentence = "; ".join(phrase for _, phrase in reasons.values())
            score = float(found.scores[row])
            self._lifecycle.begin(
                series,
                ordinal,
                time,
                time,
                score,
                kind="limit" if broken[row] else "transaction",
                critical=broken[row] or 0.95 <= score <= 1,
                observed=finite(amounts[row]),
                detector="limit" if broken[row] else found.detector,
                summary=f"{sentence[0].upper()}{sentence[1:]}.",
                parts={name: weight for name, (weight, _) in reasons.items()},
                timed=batch.timed,
                event_id=event_id or None,
            )
            alerts += self._lifecycle.end(series, time)
        return alerts

    def tick(self, now: int) -> Outcome:
        return Outcome()

    def flush(self) -> Outcome:
        return Outcome()

    def tell(self, feedback: Feedback) -> None:
        if isinstance(feedback, Verdicts):
            self._verdicts.add(feedback)

    def seal(self) -> None:
        self._sealed = self._history.clock

    def capacity(self, spare_bytes: int) -> int:
        return self._settings.max_series  # it has no series, and `max_events` bounds its memory

    def status(self, changed_only: bool = False) -> Status:
        """One row for the whole monitor: its keys come and go, and none is a series to watch."""
        log, learner = self._history.log, self._scorer.learner
        count = min(len(log), 1)
        return Status(
            [self._settings.name] * count,
            np.full(count, log.base + len(log)),
            np.full(count, self._history.clock),
            np.full(count, bool(learner and not learner.trained)),
            np.full(count, False),
        )

    def snapshot(self, changed_only: bool = False) -> Snapshot:
        budget, learner = self._budget and self._budget.dump(), self._scorer.learner
        memories = {feature.name: feature.memory for feature in self._scorer.features}
        return {
            _KEY: dump(began=self._began, sealed=self._sealed, budget=budget, memories=memories),
            **self._history.log.snapshot(changed_only),
            **self._verdicts.snapshot(changed_only),
            **(learner.snapshot(changed_only) if learner else {}),
        }

    def restore(self, snapshot: Snapshot) -> None:
        if parts := load(snapshot, _KEY):
            self._began, self._sealed = parts["began"], parts["sealed"]
            for feature in self._scorer.features:
                feature.memory = parts["memories"].get(feature.name, feature.memory)
            if self._budget and parts["budget"]:
                self._budget.load(parts["budget"])
        self._history.restore(snapshot)
        self._verdicts.restore(snapshot)
        if self._scorer.learner:
            self._scorer.learner.restore(snapshot)
