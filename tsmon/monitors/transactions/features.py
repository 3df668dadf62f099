"""Each kind of feature: its columns, how unlikely it finds an event, and how it says so."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tsmon.alerts.wording import length_of_time, number
from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.monitors.kind import CommonSettings
from tsmon.monitors.transactions import totals as fact
from tsmon.monitors.transactions.history import KeyWindow
from tsmon.monitors.transactions.settings import FeatureSettings, TransactionSettings
from tsmon.options import Duration

KEY = ""  # the monitor's own key, among the fields
_PRIOR = 3  # the population counts for as much as this many of a key's own events
_SPREAD_PRIOR = 10  # and for more in a spread, which is harder to estimate
_FREEDOM = 30  # amounts have heavier tails than a normal distribution
_TAILS, _NORMAL_QUANTILES = (0.25, 0.025), (0.674, 1.96)
_LEAST_POPULATION = 100  # events before anything is called unusual
_LEAST_SPREAD = 0.1  # of log amounts, so that a fixed subscription may still change a little


class FeatureInput(NamedTuple):
    """Events, with what was known just before each."""

    amounts: Floats
    facts: Mapping[KeyWindow, Floats]
    watched: Floats  # nanoseconds of history that the windows cover


class Measured(NamedTuple):
    columns: tuple[Floats, ...]  # the first is the feature's own value
    surprise: Floats | None = None  # minus the logarithm of the chance of anything as extreme


class Feature(ABC):
    suffixes: tuple[str, ...] = ("",)  # of its columns' names
    first_memory: tuple[float, ...] = ()  # of a feature that learns something beside the totals

    def __init__(
        self, feature: FeatureSettings, table: TransactionSettings, monitor: CommonSettings
    ) -> None:
        own = monitor.fields.key if isinstance(monitor.fields.key, str) else "key"
        key, category = feature.key or own, feature.category or ""
        nouns = table.nouns or {}
        self.noun, self.category_noun = nouns.get(key, key), nouns.get(category, category)
        self.high, self.history = feature.high, int(table.history)
        self.window = int(feature.window or table.history)
        self.grouping = (KEY if key == own else key,)
        self.pair = (*self.grouping, KEY if category == own else category)
        self.own: KeyWindow = (self.grouping, self.window)
        self.everyone: KeyWindow = ((), self.window)
        parts = (key, feature.kind, category, str(Duration(feature.window or 0) or ""))
        self.name = "_".join(part for part in parts if part)
        self.names = [self.name + suffix for suffix in self.suffixes]
        self.memory = np.array(self.first_memory, np.float64)

    @property
    def windows(self) -> list[KeyWindow]:
        return [self.own]

    @property
    def period(self) -> str:
        return length_of_time(self.window)

    @abstractmethod
    def read(self, evidence: FeatureInput) -> Measured: ...

    @abstractmethod
    def reason(self, value: float, *others: float) -> str:
        """A phrase about one event, from its values in this feature's columns."""


class Count(Feature):
    @property
    def windows(self) -> list[KeyWindow]:
        return [self.own, (self.grouping, self.history), ((), self.history)]

    def read(self, evidence: FeatureInput) -> Measured:
        recent, own, everyone = (evidence.facts[window] for window in self.windows)
        count = recent[fact.COUNT]
        usual = np.maximum(own[fact.COUNT] - count, everyone[fact.COUNT] / own[fact.KEYS])
        # With under two windows of history there is no rate to compare with.
        windows = np.minimum(evidence.watched, self.history) / self.window - 1
        # A geometric tail, since real keys are far burstier than a Poisson process.
        surprise = np.where(windows >= 1, count * np.log1p(windows / usual), 0)
        return Measured((count + 1,), surprise)

    def reason(self, value: float, *others: float) -> str:
        return f"{_counted(value, 'event')} on this {self.noun} in {self.period}"


class Sum(Feature):
    def read(self, evidence: FeatureInput) -> Measured:
        own = evidence.facts[self.own]
        return Measured((own[fact.SUM] + own[fact.SUM_ERROR] + np.nan_to_num(evidence.amounts),))

    def reason(self, value: float, *others: float) -> str:
        return f"a total of {number(value)} on this {self.noun} in {self.period}"


class Mean(Sum):
    def read(self, evidence: FeatureInput) -> Measured:
        total = super().read(evidence).columns[0]
        return Measured((total / (evidence.facts[self.own][fact.COUNT] + 1),))

    def reason(self, value: float, *others: float) -> str:
        return f"a mean amount of {number(value)} on this {self.noun} in {self.period}"


class SinceLast(Feature):
    def read(self, evidence: FeatureInput) -> Measured:
        return Measured((evidence.facts[self.own][fact.SINCE_LAST],))

    def reason(self, value: float, *others: float) -> str:
        if np.isnan(value):
            return f"this {self.noun}'s first event in {self.period}"
        return f"{length_of_time(value * 1e9)} after this {self.noun}'s last event"


class Amount(Feature):
    """Against the key's own amounts, which lean on the population's while they are few."""

    suffixes = ("_ratio", "_deviations", "_history")
    first_memory = _NORMAL_QUANTILES

    @property
    def windows(self) -> list[KeyWindow]:
        return [self.own, self.everyone]

    def read(self, evidence: FeatureInput) -> Measured:
        own, everyone = np.nan_to_num(evidence.facts[self.own]), evidence.facts[self.everyone]
        count, (centre, squares) = own[fact.POSITIVE], _log_moments(own)
        all_centre, all_squares = _log_moments(everyone)
        borrowed = _SPREAD_PRIOR * all_squares / everyone[fact.POSITIVE]
        variance = (squares + borrowed) / (count + _SPREAD_PRIOR)
        # Keys differ about as much as one key's amounts do, so the population counts as one event.
        centre = (count * centre + all_centre) / (count + 1)
        spread = np.sqrt(np.maximum(variance, _LEAST_SPREAD**2) * (1 + 1 / (count + 1)))
        deviations = (np.log(np.maximum(evidence.amounts, 0)) - centre) / spread
        normal = _as_normal(deviations, self.memory)
        tail = _FREEDOM / 2 * np.log1p(np.maximum(normal, 0) ** 2 / _FREEDOM)
        surprise = np.where(everyone[fact.POSITIVE] >= _LEAST_POPULATION, tail, 0)
        return Measured((evidence.amounts / np.exp(centre), deviations, count), surprise)

    def reason(self, value: float, *others: float) -> str:
        times = f"{value:,.1f} times"
        if others[-1] < _PRIOR:
            return f"{times} the usual amount, on a {self.noun} with little history"
        return f"{times} this {self.noun}'s usual amount"


class FirstSeen(Feature):
    """A new category is as unlikely as it is rare elsewhere, and as the key is set in its ways."""

    suffixes = ("", "_share")

    @property
    def windows(self) -> list[KeyWindow]:
        return [self.own, (self.pair, self.window), (self.pair[1:], self.window), self.everyone]

    def read(self, evidence: FeatureInput) -> Measured:
        own, both, category, everyone = (evidence.facts[window] for window in self.windows)
        elsewhere = (category[fact.COUNT] + 1) / (everyone[fact.COUNT] + 1)
        share = (both[fact.COUNT] + _PRIOR * elsewhere) / (own[fact.COUNT] + _PRIOR)
        new = np.where(np.isnan(share), np.nan, both[fact.COUNT] == 0)
        # Among many categories each is rare, so its share counts against an even one.
        chance = np.minimum(share * category[fact.KEYS], 1)
        judged = (new == 1) & (everyone[fact.COUNT] >= _LEAST_POPULATION)
        return Measured((new, share), np.where(judged, -np.log(chance), 0))

    def reason(self, value: float, *others: float) -> str:
        if value == 1:
            return f"a {self.category_noun} that is new for this {self.noun}"
        return f"a {self.category_noun} seen in {others[0]:.0%} of this {self.noun}'s events"


class Frauds(Feature):
    """The streak is how many of the key's latest labelled events were all bad."""

    suffixes = ("", "_share", "_streak", "_streak_age", "_age")

    @property
    def windows(self) -> list[KeyWindow]:
        return [self.own, self.everyone]

    def read(self, evidence: FeatureInput) -> Measured:
        own, everyone = evidence.facts[self.own], evidence.facts[self.everyone]
        share = own[fact.FRAUDS] / np.maximum(own[fact.LABELLED], 1)
        rate = (everyone[fact.FRAUDS] + 1) / (everyone[fact.COUNT] + 1)
        ages = own[fact.STREAK_AGE], own[fact.FRAUD_AGE]
        columns = (own[fact.FRAUDS], share, own[fact.STREAK], *ages)
        return Measured(columns, -own[fact.STREAK] * np.log(rate))

    def reason(self, value: float, *others: float) -> str:
        return f"{_counted(value, 'confirmed fraud')} on this {self.noun} in {self.period}"


@kernel
def _as_normal(deviations: Floats, quantiles: Floats) -> Floats:
    """Stretch deviations so that the upper half of everyone's is like a normal distribution's.

    Tiny amounts inflate a logarithmic spread, and would otherwise hide the large ones. Two
    quantiles are tracked, each by a small step an event.
    """
    normal = np.full(len(deviations), np.nan)
    low, high = _NORMAL_QUANTILES
    for row, deviation in enumerate(deviations):
        if np.isfinite(deviation):
            width = max(quantiles[1] - quantiles[0], 0.25)
            normal[row] = low + (deviation - quantiles[0]) * (high - low) / width
            for place in range(2):
                quantiles[place] += 0.005 * ((deviation > quantiles[place]) - _TAILS[place])
    return normal


def _log_moments(facts: Floats) -> tuple[Floats, Floats]:
    """The mean of the log amounts, and the sum of their squared deviations."""
    mean = facts[fact.LOGS] / np.maximum(facts[fact.POSITIVE], 1)
    squares = facts[fact.LOG_SQUARES] - mean * facts[fact.LOGS]
    return mean / fact.LOG_UNIT, squares / fact.LOG_UNIT**2


def _counted(count: float, thing: str) -> str:
    return f"{count:,.0f} {thing}{'' if count == 1 else 's'}"


KINDS: dict[str, type[Feature]] = {
    "count": Count,
    "sum": Sum,
    "mean": Mean,
    "since_last": SinceLast,
    "amount": Amount,
    "first_seen": FirstSeen,
    "frauds": Frauds,
}
