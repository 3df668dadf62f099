"""What all typed settings share: the base class, durations, and errors that suggest a fix."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self, TypeVar

import msgspec
from msgspec import inspect

from tsmon.batch import DAY, HOUR, MINUTE, SECOND
from tsmon.errors import InputError, suggest

Shape = TypeVar("Shape")
Count = Annotated[int, msgspec.Meta(gt=0)]

_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": SECOND // 1000}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d|w)?")
_LONGEST = 100 * 365 * _UNITS["d"]


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. An unknown key is an error."""


class Duration(int):
    """Nanoseconds. Settings write it as seconds, or as text such as "90s", "10m" or "7d".

    >>> str(Duration.parse(5400))
    '90m'
    """

    @classmethod
    def parse(cls, written: object) -> Self:
        if isinstance(written, cls):
            return written
        match = _DURATION.fullmatch(str(written).strip())
        if not match or (length := float(match[1]) * _UNITS[match[2] or "s"]) > _LONGEST:
            raise ValueError('Expected a duration such as "30s", "10m", "2h" or "7d"')
        return cls(round(length))

    @property
    def seconds(self) -> float:
        return self / SECOND

    def __str__(self) -> str:
        for unit, length in _UNITS.items():
            if self and self % length == 0:
                return f"{self // length}{unit}"
        return f"{self.seconds:f}".rstrip("0").rstrip(".") + "s"


def require_length(table: Options, *durations: str) -> None:
    for key in durations:
        if getattr(table, key) == 0:
            raise ValueError(f"`{key}` must be longer than zero")


def convert(raw: Any, shape: type[Shape], place: str = "") -> Shape:
    """Check plain data against a settings type. `place` is its path, as in `monitors[0].source`."""
    try:
        return msgspec.convert(raw, shape, dec_hook=lambda kind, written: kind.parse(written))
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        path = path.rstrip("`")
        if problem.startswith("Object contains unknown field"):
            key = problem.split("`")[1]
            problem = f"unknown key {key!r}. {suggest(key, _choices(raw, shape, path))}"
        elif problem.startswith(("Invalid enum value", "Invalid value")):
            given = problem.split(" value ", 1)[1].strip("'")
            problem = f"unknown value {given!r}. {suggest(given, _choices(raw, shape, path))}"
        where = f"{place}{path}".lstrip(".")
        raise InputError(f"{where}: {problem}" if where else problem) from None


def _choices(raw: Any, shape: type, path: str) -> list[str]:
    """The keys or values that may stand at a path."""
    kinds = list(_alternatives(inspect.type_info(shape), raw))
    for key, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        structs = [kind for kind in kinds if isinstance(kind, inspect.StructType)]
        if key and structs and key == structs[0].tag_field:
            return [str(struct.tag) for struct in structs]
        if key:
            raw = raw.get(key) if isinstance(raw, dict) else None
            inner = [f.type for struct in structs for f in struct.fields if f.encode_name == key]
        else:
            raw = raw[int(index)] if isinstance(raw, list) else None
            inner = [getattr(k, "item_type", getattr(k, "value_type", k)) for k in kinds]
        kinds = [alternative for kind in inner for alternative in _alternatives(kind, raw)]
    keys = {field.encode_name for kind in kinds for field in getattr(kind, "fields", ())}
    return [*keys, *(str(value) for kind in kinds for value in getattr(kind, "values", ()))]


def _alternatives(kind: inspect.Type, raw: Any) -> Iterator[inspect.Type]:
    """A union's members; only the tagged one, if the data names a valid tag."""
    members = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    named = [
        member
        for member in members
        if isinstance(member, inspect.StructType)
        and isinstance(raw, dict)
        and member.tag is not None
        and raw.get(member.tag_field) == member.tag
    ]
    yield from named or members
