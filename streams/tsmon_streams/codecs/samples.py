"""What the decoders of metrics share: names, types, and what is left out."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.batch import STALE, Batch, is_stale, merge_names
from tsmon.engine.metric_types import MetricType, type_by_name, type_of
from tsmon.engine.processor import MetricTypes
from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.fields import Fields
from tsmon.metric_names import METRIC, split_name
from tsmon_streams.codecs.codec import Decoded
from tsmon_streams.codecs.labels import LabelRules, Names, Owners, Stretch
from tsmon_streams.codecs.notices import FieldNotices
from tsmon_streams.rejection import Rejection

MILLISECOND = 1_000_000
LAST_MILLISECOND = (2**63 - 1) // MILLISECOND  # that nanoseconds in 64 bits reach
# A message can share labels among its series, and so be far smaller than their names.
MOST_SERIES = 250_000
TOO_MANY = f"it is over the limit of {MOST_SERIES:,} series or {limits.MESSAGE_RECORDS:,} samples"
TOO_LONG = f"a series' labels are over the limit of {limits.SHARED_BYTES >> 10} KiB"
NAME_BYTES = 64 << 20
TOO_MUCH_TEXT = f"its series' names are over the limit of {NAME_BYTES >> 20} MiB"

_MOST_LEFT_OUT = 20_000  # of one message, which is then refused whole
_MOST_TYPES = 100_000
_CACHE_BYTES, _ENTRY_BYTES, _TEXT_BYTES = 256 << 20, 250, 50
_SHARED, _TYPE = "shared name/", "type/"  # keys of notes

Known = TypeVar("Known")


class NameCache(dict[Hashable, Known]):
    """Series by their labels as they were sent, since naming one costs far more than a sample."""

    _bytes = 0

    def keep(self, key: Hashable, known: Known, texts: Iterable[str | bytes]) -> Known:
        """`texts` are what takes up memory. It starts afresh when it is full."""
        if self._bytes > _CACHE_BYTES:
            self.clear()
            self._bytes = 0
        self[key] = known
        self._bytes += _ENTRY_BYTES + sum(_TEXT_BYTES + 2 * len(text) for text in texts)
        return known


class Rows(NamedTuple):
    """One message's samples. A series may be listed more than once."""

    series: Sequence[Names]
    counts: Ints  # of each one's samples, which follow each other
    times: Ints
    values: Floats

    @classmethod
    def of(cls, samples: Iterable[tuple[Names, int, float]]) -> "Rows":
        series, times, values, distinct = list[Names](), [], [], set[Names]()
        room = NAME_BYTES
        for names, time, value in samples:
            if (room := room - len(names.full)) < 0:
                raise InputError(TOO_MUCH_TEXT)
            series.append(names)
            times.append(time)
            values.append(value)
            distinct.add(names)
            if len(distinct) > MOST_SERIES or len(series) > limits.MESSAGE_RECORDS:
                raise InputError(TOO_MANY)
        return cls(series, np.ones(len(series), np.int64), as_ints(times), as_floats(values))


@dataclass(frozen=True)
class Samples(Decoded):
    left_out: list[tuple[int, Rejection]]  # each with the place of its message
    feedback: list[MetricTypes]
    notes: dict[str, Any]


class SampleDecoder(ABC):
    hides_labels = False  # whether it leaves some out of names by itself

    def __init__(self, rules: LabelRules, told: list[tuple[str, str]] | None = None) -> None:
        self.notices = FieldNotices(Fields(), told)
        self._rules, self._owners = rules, Owners()
        self._known: dict[str, Any] = {}  # the notes
        # For the next batch:
        self._notes: dict[str, Any] = {}
        self._types: dict[str, MetricType] = {}
        self._left_out: list[Rejection] = []

    @abstractmethod
    def read(self, message: Any, key: bytes | None, arrived: int | None) -> Rows:
        """An InputError rejects the whole message."""

    def recall(self, notes: Mapping[str, Any]) -> None:
        self._known |= notes

    def decode(self, values: Sequence[Any], keys: Any = None, times: Any = None) -> Samples:
        parts, places, rejected, left_out = [], [], [], []
        for at, value in enumerate(values):
            self._left_out = []
            try:
                if value is not None:
                    parts.append(self.read(value, keys and keys[at], times and times[at]))
                    places.append(at)
                    left_out += [(at, one) for one in self._left_out]
            except InputError as error:
                rejected.append((at, str(error)))
        batch, messages = self._batch(parts, as_ints(places))
        feedback = [MetricTypes(self._types)] if self._types else []
        notes, self._notes, self._types = self._notes, {}, {}
        return Samples(batch, messages, rejected, left_out, feedback, notes)

    def noted(self, key: str) -> Any:
        return self._known.get(key)

    def note(self, key: str, note: Any) -> None:
        """Keep it with the next batch, and so across restarts."""
        if self._known.get(key) != note:
            self._known[key] = self._notes[key] = note

    def declare(self, metric: str, type_: MetricType) -> None:
        self._types[metric] = type_

    def known_type(self, metric: str) -> MetricType | None:
        return self.noted(_TYPE + metric)  # type: ignore[no-any-return]

    def learn_type(self, metric: str, type_: MetricType) -> None:
        """From metadata, which comes apart from the samples."""
        if len(self._known) < _MOST_TYPES and len(metric) <= limits.KEY_LENGTH:
            self.note(_TYPE + metric, type_)

    def names(
        self,
        metric: str,
        labels: Mapping[str, str],
        type_: MetricType | None = None,
        hidden: Mapping[str, str] | None = None,
    ) -> Names:
        """The series' type is declared too, unless its name shows it."""
        if sum(map(len, chain(labels, labels.values()))) > limits.SHARED_BYTES:
            raise InputError(f"{metric[:100]}: {TOO_LONG}")
        names = self._rules.names(metric, labels, hidden or {})
        if not metric or len(names.short) > limits.KEY_LENGTH:
            why = "its name is too long; set drop_labels" if metric else "it has no metric name"
            raise InputError(f"{names.short[:100]}: {why}")
        self.declare_series(names, labels.get(METRIC, metric), type_)
        return names

    def declare_series(self, names: Names, metric: str, type_: MetricType | None) -> None:
        if type_ is None or metric == "up":
            type_ = self.known_type(metric) or type_by_name(metric)
        if type_ != (type_by_name(metric) if names.short[-1] == "}" else type_of(metric, {})):
            self.declare(metric, type_)

    def leave_out(self, reason: str, series: str | None = None) -> None:
        self._left_out.append(Rejection("undecodable", reason, series=series and series[:200]))
        if len(self._left_out) > _MOST_LEFT_OUT:
            raise InputError(f"over {_MOST_LEFT_OUT:,} of its series are bad, such as {reason}")

    def _batch(self, parts: list[Rows], places: Ints) -> tuple[Batch, Ints]:
        if not any(len(part.times) for part in parts):
            return Batch.empty(), places[:0]
        messages = places.repeat([len(part.times) for part in parts])
        series = list(chain.from_iterable(part.series for part in parts))
        counts, times, values = (np.concatenate([part[n] for part in parts]) for n in (1, 2, 3))
        if self._rules.drops_any or self.hides_labels:
            names, ends = self._without_merging(series, counts, times, values)
            if ends:  # a name that is given up ends, so that it is not missed
                rows = list(ends.values())
                names, counts = [*names, *ends], np.append(counts, [1] * len(rows))
                times, messages = np.append(times, times[rows]), np.append(messages, messages[rows])
                values = np.append(values, [STALE] * len(rows))
        else:
            names = list(map(itemgetter(0), series))
        names, codes = _coded(names)
        return Batch(names, codes.repeat(counts), times, values[:, None]), messages

    def _without_merging(
        self, series: list[Names], counts: Ints, times: Ints, values: Floats
    ) -> tuple[list[str], dict[str, int]]:
        """The name of each series; and the short names that end here, each with a row."""
        distinct, codes = _coded(series)
        rows = np.lexsort((times, codes := codes.repeat(counts)))
        bounds = codes[rows].searchsorted(np.arange(len(distinct) + 1))
        firsts, lasts = rows[bounds[:-1]], rows[bounds[1:] - 1]
        previous = rows[np.maximum(bounds[1:] - 2, bounds[:-1])]
        columns = (times[firsts], times[previous], times[lasts], is_stale(values[lasts]))
        stretches = list(map(Stretch, *(column.tolist() for column in columns)))
        in_use = {one.short for one in distinct if one.short in self._owners}
        ends: dict[str, int] = {}
        for code in np.argsort(times[firsts], kind="stable").tolist():
            short = distinct[code].short
            if self.noted(_SHARED + short):
                continue
            if not self._owners.claim(distinct[code], stretches[code]):
                self.note(_SHARED + short, True)
                self._tell(short, "would share the name {}, so they keep all their labels")
                ends |= {short: int(lasts[code])} if short in in_use else {}
            elif self._owners.has_changed(short):
                self._tell(short, "have followed each other as {}, and are learnt as one")
        return [one.full if self.noted(_SHARED + one.short) else one.short for one in series], ends

    def _tell(self, short: str, what: str) -> None:
        message = f"Series that differ only in labels that are left out {what.format(short)}."
        self.notices.tell((split_name(short)[0], what), message)


def _coded(items: list[Any]) -> tuple[list[Any], Ints]:
    if len(set(items)) == len(items):  # as is usual, and quicker to find
        return items, np.arange(len(items))
    distinct, (codes,) = merge_names([items])
    return distinct, codes
