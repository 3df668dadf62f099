"""Which columns hold the time, and how they write it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsmon.arrays import Bools, Floats, Ints
from tsmon.errors import InputError
from tsmon.io import vocabulary
from tsmon.io.cells.arrow import as_text, column, first_fit, is_text, matches
from tsmon.io.cells.dates import Unsettled, infer_order, is_date, split_stamp
from tsmon.io.cells.times import ISO_TYPES, NO_TIME, Times, is_epoch
from tsmon.io.fields import DateOrder, Fields, zone_named
from tsmon.io.infer.columns import ColumnSample, Kind

_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_UNIT_WORDS = {"ms": "ms", "millis": "ms", "milliseconds": "ms", "us": "us", "µs": "us", "ns": "ns"}
_UNIT_WORDS |= dict.fromkeys(["s", "sec", "secs", "seconds", "elapsed"], "s")
_UNIT_WORDS |= {"min": "min", "minutes": "min", "h": "h", "hours": "h"}
_ZONE = re.compile(r"(?:UTC|GMT) ?[+-]\d\d?(?::?\d\d)?|[A-Z][a-z]+/[A-Z]\w+|[+-]\d\d:\d\d|UTC|CET")


@dataclass(frozen=True)
class Timing:
    """One column; or a date and a time of day; or a year, month, day and so on."""

    names: tuple[str, ...]
    times: Times
    zone: str | None
    calendar: bool = False
    zone_column: str | None = None  # where each row names its zone, as EST or EDT
    clock_digits: int = 0  # of a time of day that is a number, such as 7, 730 or 73000

    def cells(self, table: pa.Table) -> pa.Array:
        parts = [column(table, name) for name in self.names]
        if self.clock_digits:
            digits = pc.utf8_lpad(
                pc.utf8_trim_whitespace(as_text(parts[1])), self.clock_digits, "0"
            )
            digits = pc.utf8_rpad(digits, 6, "0")
            parts[1] = pc.replace_substring_regex(digits, r"^(..)(..)(..)$", r"\1:\2:\3")
        if self.calendar:
            parts += [pa.repeat("1", table.num_rows)] * (3 - len(parts))
        if self.zone_column:
            zones = column(table, self.zone_column)
            return pc.binary_join_element_wise(as_text(joined(parts)), zones, " ")
        return joined(parts)

    def read(self, table: pa.Table) -> tuple[Ints, Bools]:
        try:
            return self.times.read(self.cells(table))
        except Unsettled as error:
            raise Unsettled(f"column {self.names[0]!r}: {error}") from None


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    texts = [pc.utf8_trim_whitespace(as_text(part)) for part in parts]
    if len(texts) == 2:
        date = pc.replace_substring_regex(texts[0], r"[ T]0?0:00(:00(\.0*)?)?Z?$", "")
        return pc.binary_join_element_wise(date, texts[1], " ")
    padded = [pc.utf8_lpad(text, 2, "0") for text in texts] + ["00"] * 3
    year, month, day, hour, minute, second = padded[:6]
    pieces = year, "-", month, "-", day, " ", hour, ":", minute, ":", second
    return pc.binary_join_element_wise(*pieces, "")


def find_time(columns: Mapping[str, ColumnSample], fields: Fields) -> tuple[str, ...]:
    """The columns that hold the time, if any do."""
    dated = [each for each in columns.values() if each.kind is Kind.TIME or _counts_time(each)]
    if dated:
        best = max(dated, key=_merit)
        if best.kind is not Kind.TIME and _number_format(best) != _COMPACT[8]:
            return (best.name,)
        clocks = [name for name, each in columns.items() if each.kind is Kind.CLOCK]
        clocks += [name for name, each in columns.items() if _counts_hours(each)]
        return (best.name, clocks[0]) if clocks and _holds_days(best) else (best.name,)
    if parts := _calendar(columns):
        return parts
    for name, each in columns.items():
        if vocabulary.names_time(name) and (fields.time_format or _may_be_time(each)):
            return (name,)
    first = next(iter(columns.values()), None)
    if first and first.kind is Kind.TEXT and "%" in (fields.time_format or ""):
        return (first.name,)
    if first and len(columns) > 1 and first.is_whole and _is_epoch(first.known):
        return (first.name,) if is_steady(first.known) else ()
    return ()


def _is_year(each: ColumnSample) -> bool:
    named = "".join(vocabulary.words(each.name)) in vocabulary.CALENDAR[0]
    return named and each.is_whole and bool(((each.known > 1677) & (each.known < 2262)).all())


def _calendar(columns: Mapping[str, ColumnSample]) -> tuple[str, ...]:
    """A year, and as many as there are of its month, day, hour, minute and second."""
    found = [name for name, each in columns.items() if _is_year(each)][:1]
    for spellings in vocabulary.CALENDAR[1:] if found else ():
        named = [n for n in columns if "".join(vocabulary.words(n)) in spellings and n not in found]
        if not named or not columns[named[0]].is_whole:
            break
        found.append(named[0])
    # A lone year in no order is a property, such as a car's.
    return tuple(found) if len(found) > 1 or (found and is_steady(columns[found[0]].known)) else ()


def _counts_hours(each: ColumnSample) -> bool:
    named = vocabulary.names_time(each.name) or vocabulary.words(each.name) == ("hour",)
    clocklike = named and each.name != "T" and each.is_whole
    return clocklike and 0 <= each.known.min(initial=0) <= each.known.max(initial=0) <= 240_000


def is_steady(values: Floats) -> bool:
    """Whether numbers nearly always go the same way."""
    steps = np.diff(values)
    return bool(steps.any() and max((steps >= 0).mean(), (steps <= 0).mean()) >= 0.9)


def _may_be_time(each: ColumnSample) -> bool:
    """Text with digits, under a time's name. If it cannot be read, that must be said."""
    return each.kind is Kind.TEXT and sum(map(str.isdigit, each.example)) >= 4


def _merit(each: ColumnSample) -> tuple[bool, ...]:
    said = set(vocabulary.words(each.name))
    return (
        each.kind is Kind.TIME
        or _is_epoch(each.known)
        or _number_format(each) in _COMPACT.values(),
        len(each.cells[:: max(len(each.cells) // 50, 1)].unique()) > 1,
        not said & vocabulary.OTHER_TIME,
        not _holds_days(each),
        vocabulary.names_time(each.name),
        bool(said & {"utc", "gmt"}) or each.kind is Kind.NUMBER,
    )


def _holds_days(each: ColumnSample) -> bool:
    """Whether its dates have no time of day."""
    if each.kind is Kind.NUMBER:
        return _number_format(each) == _COMPACT[8]
    some = as_text(each.cells[:: max(len(each.cells) // 200, 1)])
    return not matches(some, r"[1-9]\d?:\d\d|:[1-9]|:0[1-9]").any()


def _is_epoch(values: Floats) -> bool:
    return bool(values.size) and is_epoch(float(np.median(values)))


def _counts_time(each: ColumnSample) -> bool:
    if each.kind is not Kind.NUMBER:
        return False
    said = set(vocabulary.leaf_words(each.name))
    named = vocabulary.names_time(each.name)
    hinted = vocabulary.hints_time(each.name)
    if not (hinted or vocabulary.is_unnamed(each.name)):
        return False
    if hinted and _is_epoch(each.known):
        return True
    if not is_steady(each.known):
        return False
    if named and said == {"t"}:  # which may as well be a temperature, unless it ticks evenly
        steps = np.abs(np.diff(each.known[:50]))
        return each.name.startswith("t") and bool(np.allclose(steps[steps > 0], steps.max()))
    return named or _is_epoch(each.known) or _number_format(each) in _COMPACT.values()


def _number_format(each: ColumnSample) -> str | None:
    """How numbers stand for times; None for an epoch whose unit shows in its size."""
    if not (values := each.known).size:
        return None
    digits = len(f"{values[0]:.0f}")
    if each.is_whole and digits in _COMPACT and 1900 <= values[0] / 10 ** (digits - 4) < 2100:
        times, _ = Times(_COMPACT[digits]).read(pa.array(values[:500].astype(np.int64)))
        if (times != NO_TIME).all():
            return _COMPACT[digits]
    if np.median(values) >= 1e8 and (_is_epoch(values) or not _unit_named(each.name)):
        return None
    if unit := _unit_named(each.name):
        return unit
    in_days = values.min() > 25_569 and values.max() < 73_000  # from 1970 to 2099
    dated = "date" in vocabulary.words(each.name) or not each.is_whole
    return "excel" if in_days and dated else "s"


def _unit_named(name: str) -> str | None:
    said = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return next((_UNIT_WORDS[word] for word in reversed(said) if word in _UNIT_WORDS), None)


def timing(names: tuple[str, ...], columns: Mapping[str, ColumnSample], fields: Fields) -> Timing:
    """Raises `Unsettled` where the order of day and month is not clear from the sample."""
    first = columns[names[0]]
    zone = fields.zone or _zone_named(names, columns)
    written, order = fields.time_format, fields.date_order
    if written is None and _is_year(first):
        return Timing(names, Times(zoned=bool(zone)), zone, calendar=True)
    if written is None and first.kind is Kind.NUMBER and len(names) == 1:
        written = _number_format(first)
    if order is None and "%" not in (written or "") and len(names) < 3 and is_text(first.cells):
        try:
            order = _order_named(first.name) or infer_order(_dates_in(first.cells))
        except Unsettled as error:
            raise Unsettled(f"column {first.name!r}: {error}") from None
    digits = 0
    if len(names) == 2 and (clock := columns[names[1]]).is_whole:
        longest = pc.max(pc.utf8_length(pc.utf8_trim_whitespace(as_text(clock.cells)))).as_py()
        digits = min(longest + longest % 2, 6)
    zones = None if zone or written else _zone_column(names, columns)
    times = Times(written, order, bool(zone))
    return Timing(names, times, zone, zone_column=zones, clock_digits=digits)


def _dates_in(text: pa.Array) -> list[str]:
    """The distinct dates that may need an order, without their times of day."""
    if first_fit(text, (*ISO_TYPES, pa.float64())):
        return []
    dates = pc.replace_substring_regex(text, r"\d\d?:\d\d(:\d\d([.,]\d+)?)?", "1:00").unique()
    return list(dates.drop_null().to_pylist())


def _order_named(name: str) -> DateOrder | None:
    for order, pattern in (("dmy", r"dd\Wmm\Wyy"), ("mdy", r"mm\Wdd\Wyy"), ("ymd", r"yy\Wmm\Wdd")):
        if re.search(pattern, name.lower()):
            return order  # type: ignore[return-value]
    return None


def _zone_column(names: tuple[str, ...], columns: Mapping[str, ColumnSample]) -> str | None:
    time = " ".join(columns[name].example for name in names)
    if (stamp := split_stamp(time)) and stamp.offset is None:
        for name, each in columns.items():
            if (
                vocabulary.names_zone(name)
                and each.kind is Kind.TEXT
                and is_date(f"{time} {each.example}")
            ):
                return name
    return None


def _zone_named(names: tuple[str, ...], columns: Mapping[str, ColumnSample]) -> str | None:
    """The zone in the time's header, or in a column of its own."""
    places = list(names)
    for name, each in columns.items():
        if vocabulary.names_zone(name) and each.distinct == 1:
            places.append(each.example)
    for found in filter(None, map(_ZONE.search, places)):
        with suppress(InputError):
            zone_named(found[0])
            return found[0]
    return None
