"""One record as points, by the fields that were given and the names of the rest.

A message is judged on its own, so its points never depend on what came before it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tsmon.errors import InputError
from tsmon.io import vocabulary
from tsmon.io.fields import RECORD_KEY, RECORD_TIME, Fields, as_names
from tsmon.io.formats.metrics import FIELD, FieldRecord
from tsmon.io.formats.rows import Record, check_width

KEY, TIME, VALUE, EVENT_ID = "series", "timestamp", "value", "event_id"

# The key's parts, the time, the event id, the values and the tags.
Point = tuple[Any, ...]


class Envelope(NamedTuple):
    """What came with a message."""

    key: bytes | None
    time: int | None  # milliseconds


class _Plan(NamedTuple):
    """The record's own name for each role."""

    key: Sequence[str]
    time: Sequence[str]
    event_id: str | None
    values: Sequence[str | None]
    tags: Sequence[str | None]
    others: Sequence[str]  # with no `values`, each of these that is a number is a series
    possible_keys: Sequence[str]


def key_text(key: bytes | None) -> str | None:
    """A record's key as text, or in hexadecimal if it is binary."""
    if key is None:
        return None
    text = key.decode(errors="surrogateescape")
    return text if text.isprintable() else key.hex()


class Mapping:
    def __init__(self, fields: Fields, name: str) -> None:
        self.fields, self.name = fields, name
        self.key = (KEY,) if fields.key is None else as_names(fields.key)
        self.time = as_names(fields.time) or (TIME,)
        self.event_id = EVENT_ID if fields.event_id is None else fields.event_id
        self.values = fields.values or (VALUE,)
        self.key_width = max(len(self.key), 1)
        self._plan = lru_cache(1024)(self._make_plan)

    def points(self, record: Record, envelope: Envelope) -> list[Point]:
        check_width(len(record))
        plan = self._plan(tuple(record))
        *start, last = self._key(plan, record, envelope) or [None]
        rest = [self._time(name, record, envelope) for name in plan.time]
        rest.append(record.get(plan.event_id or ""))
        tags = [record.get(name or "") for name in plan.tags]
        if not plan.values:
            cells = [(name.removeprefix(_inside(name)), record[name]) for name in plan.others]
            cells = [(name, cell) for name, cell in cells if type(cell) in (int, float)]
            if not cells:
                raise InputError(f"there is no field {VALUE!r}, and no other number")
            return [(*start, _join(last, name), *rest, cell, *tags) for name, cell in cells]
        if isinstance(record, FieldRecord) and FIELD not in self.key:
            last = _join(last, record[FIELD])
        values = [record.get(name or "") for name in plan.values]
        return [(*start, self.name if last is None else last, *rest, *values, *tags)]

    def _key(self, plan: _Plan, record: Record, envelope: Envelope) -> list[Any]:
        if self.fields.key is not None or plan.key:
            parts = [key_text(envelope.key) if n == RECORD_KEY else record[n] for n in plan.key]
            if None in parts:
                raise InputError(f"the key {plan.key[parts.index(None)]!r} is empty")
            return parts
        named = [
            str(record[name])
            for name in plan.possible_keys
            if isinstance(record[name], str) or vocabulary.names_id(name)
        ]
        if named or envelope.key:
            return ["/".join(named) or key_text(envelope.key)]
        for name, cell in record.items():  # reading several series as one would be worse
            wordy = isinstance(cell, str) and not vocabulary.names_remark(name)
            taken = name in (*plan.time, *plan.values, *plan.tags, plan.event_id)
            if (
                (wordy or vocabulary.names_id(name))
                and not taken
                and name not in self.fields.ignore
            ):
                raise InputError(
                    f"there is no field {KEY!r}; set fields.key to the one that names the series, "
                    f"such as {name[:60]!r}, or to [] if there is one series"
                )
        return []

    def _time(self, name: str, record: Record, envelope: Envelope) -> Any:
        if name == RECORD_TIME:
            return envelope.time
        if record[name] is None and "measurement" in record and envelope.time is not None:
            # Line protocol leaves the time to the receiver.
            return f"{np.datetime64(envelope.time, 'ms')}Z"
        return record[name]

    def _make_plan(self, names: tuple[str, ...]) -> _Plan:
        fields = self.fields
        own = _row_fields([name for name in names if name not in fields.ignore])

        def required(wanted: Sequence[str], role: str) -> list[str]:
            for name in wanted:
                if name not in (RECORD_KEY, RECORD_TIME) and not _find(name, names):
                    raise InputError(f"there is no field {name!r} for the {role}")
            return [_find(name, names) or name for name in wanted]

        time = required(self.time, "time") if fields.time else [_time_field(own)]
        key = [n for n in own if _leaf(n) == KEY][:1] if fields.key is None else None
        key = required(self.key, "key") if key is None else key
        event_id = _find(self.event_id, names)
        tags = [_find(tag, names) for tag in fields.tags]
        values = [_find(name, names) for name in fields.values or ()]
        if fields.values and not any(values):
            required(fields.values, "value")
        free = [name for name in own if name not in (*time, *key, event_id, *values, *tags)]
        if not fields.values:  # "temp.value" beside "pressure.value" are two series
            plain = [name for name in free if _leaf(name) in (VALUE, "values")]
            values = [VALUE] if VALUE in plain else [*plain] if len(plain) == 1 else []
        possible_keys = [name for name in free if vocabulary.names_key(name)]
        return _Plan(key, time, event_id, values, tags, [*filter(_measures, free)], possible_keys)


def _join(key: Any, name: str) -> str:
    return name if key is None else f"{key}/{name}"


def _leaf(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _inside(name: str) -> str:
    """The part of a field's path that is only Kafka Connect's or Debezium's envelope."""
    return next((s for s in ("payload.after.", "after.", "payload.") if name.startswith(s)), "")


def _row_fields(names: list[str]) -> list[str]:
    """Of a change event, only the row after the change."""
    if "op" in names or "payload.op" in names:
        after = [name for name in names if _inside(name).endswith("after.")]
        deleted = any(name.removeprefix("payload.") == "after" for name in names)
        return after if after or deleted else names
    return names


def _find(wanted: str, names: Sequence[str]) -> str | None:
    """A path may leave out Kafka Connect's wrapper, and may start with its list's name."""
    tails = [wanted.split(".", parts)[-1] for parts in range(wanted.count(".") + 1)]
    for name in (wanted, f"payload.{wanted}", *tails):
        if wanted and name in names:
            return name
    return None


def _time_field(names: Sequence[str]) -> str:
    found = [name for name in names if name == TIME] or [*filter(vocabulary.names_time, names)]
    found = found or [name for name in names if vocabulary.leaf_words(name)[-1:] == ("at",)]
    if not found:
        raise InputError(
            f"there is no field {TIME!r}; set fields.time to the one that holds the time, "
            f"or to {RECORD_TIME!r} for the time of the record"
        )
    # Of "T" and "time", the first is a temperature.
    return min(found, key=lambda name: (name.startswith("parent."), len(_leaf(name)) == 1))


def _measures(name: str) -> bool:
    said = vocabulary.leaf_words(name)
    timely = vocabulary.names_time(name) and name != "T"
    coded = vocabulary.names_id(name) or (said and said[-1] in vocabulary.QUALITY)
    return not (timely or coded or vocabulary.names_counter(name) or vocabulary.names_label(name))
