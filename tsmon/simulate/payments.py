"""Card payments, among which a stolen card goes on a spree every few minutes."""

from functools import cached_property
from typing import Any

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Verdicts
from tsmon.simulate.stream import Episode, Stream

CARDS, TERMINALS = 400, 120
LABEL_DELAY = 600 * SECOND
_RATE = 2  # payments a step
_HEALTHY_EPISODES = 4
_IDS = 10_000  # an episode's; those of frauds start halfway
_NAMES = [f"card-{number:03}" for number in range(CARDS)]
_SHOPS = np.array([f"terminal-{number:03}" for number in range(TERMINALS)], object)


class Payments(Stream):
    name = "payments"
    episode_steps = 300

    @property
    def settings(self) -> dict[str, Any]:
        features = [
            {"kind": "amount"},
            {"kind": "count", "window": "2m"},
            {"kind": "since_last"},
            {"kind": "first_seen", "category": "terminal"},
            {"kind": "frauds", "key": "terminal"},
        ]
        return {
            "name": self.name,
            "fields": {"key": "card", "values": ["amount"], "event_id": "id"},
            "labels": {"delay": LABEL_DELAY // SECOND},
            "transactions": {"features": features, "history": "1d", "refit": "30m"},
        }

    @cached_property
    def _usual_amounts(self) -> Floats:
        return np.random.default_rng(self.seed).lognormal(3.3, 0.6, CARDS)

    def make_episode(self, number: int, steps: Ints, random: np.random.Generator) -> Episode:
        count, faults = _RATE * len(steps), []
        cards, at = random.integers(CARDS, size=count), steps.repeat(_RATE)
        terminals = (cards + random.geometric(0.5, count)) % TERMINALS  # a card has its haunts
        amounts, ids = random.lognormal(0, 0.3, count), np.arange(count)
        if number >= _HEALTHY_EPISODES:
            card, spree = random.integers(CARDS), np.sort(random.choice(60, 4, replace=False))
            spree = steps[spree + random.integers(len(steps) - 60)]
            cards, at = np.append(cards, [card] * 4), np.append(at, spree)
            terminals = np.append(terminals, random.integers(TERMINALS, size=4))
            amounts = np.append(amounts, random.uniform(6, 15, 4))
            ids = np.append(ids, _IDS // 2 + np.arange(4))
            faults.append(self.fault(_NAMES[card], "stolen card", spree))
        values = (amounts * self._usual_amounts[cards]).round(2)[:, None]
        times, tags = self.origin + at * self.step, {"terminal": _SHOPS[terminals]}
        batch = Batch(_NAMES, cards, times, values, ("amount",), number * _IDS + ids, tags)
        return batch.take(np.argsort(at, kind="stable")), faults

    def verdicts(self, start: int, end: int) -> Verdicts | None:
        """The frauds among a range's payments, each known from some minutes later."""
        batch = self.batch(start, end)
        assert batch.event_ids is not None
        bad = batch.event_ids % _IDS >= _IDS // 2
        known = batch.times[bad] + LABEL_DELAY
        return Verdicts(batch.event_ids[bad], bad[bad], known) if bad.any() else None
