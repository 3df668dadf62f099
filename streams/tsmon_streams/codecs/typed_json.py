"""The quick way through JSON messages that have just the shape that the fields describe."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from tsmon.arrays import Ints
from tsmon.io.fields import RECORD_KEY, RECORD_TIME
from tsmon.io.naming import is_truth, may_be_watched, read_cell, why_no_reading
from tsmon.io.vocabulary import names_zone
from tsmon_streams.codecs.mapping import Mapping, key_text

_Tree = dict[str, Any]  # each field's type and whether it is required; or an inner tree


class TypedJson:
    def __init__(self, mapping: Mapping, others: Sequence[str]) -> None:
        """Unless values are listed, any field but `others` may be a reading, and is not taken."""
        label, self._fields = str | int, mapping.fields
        self._texts = [path for path in others if not why_no_reading(path, mapping.fields)]
        self._roles = [
            *((path, label, True) for path in mapping.key or [""]),
            *((path, label | float, True) for path in mapping.time),
            (mapping.event_id, label | None, False),
            *((path, float | None, True) for path in mapping.values),
            *((path, label | None, False) for path in mapping.fields.tags),
        ]
        self._name, self._key_width = mapping.name, mapping.key_width
        self._attributes: dict[str, str] = {}
        tree: _Tree = {}
        plain = [
            (p, str | bool if p in self._texts else label | float | bool, False) for p in others
        ]
        for path, kind, required in (*self._roles, *plain):
            if path not in ("", RECORD_KEY, RECORD_TIME):
                *outer, last = path.split(".")
                branch = tree
                for step in outer:
                    branch = branch.setdefault(step, {})
                # A field that a message lacks may stand under another path, so ask for all.
                branch.setdefault(last, (kind, required or path not in ("event_id", *others)))
        point = self._struct(tree, "", "")
        self._decode = msgspec.json.Decoder(point | list[point]).decode  # type: ignore[valid-type]

    def _struct(self, tree: _Tree, path: str, attribute: str) -> Any:
        members: list[Any] = []
        for place, (name, inner) in enumerate(tree.items()):
            own = f"field{place}"
            self._attributes[path + name] = attribute + own
            if isinstance(inner, dict):
                members.append((own, self._struct(inner, f"{path}{name}.", f"{attribute}{own}.")))
            else:
                members.append((own, inner[0]) if inner[1] else (own, inner[0], None))
        rename = {f"field{place}": name for place, name in enumerate(tree)}
        closed = not self._fields.values
        return msgspec.defstruct(
            "Point", members, rename=rename, kw_only=True, gc=False, forbid_unknown_fields=closed
        )

    def columns(
        self, values: Sequence[Any], keys: Sequence[bytes | None], times: Sequence[int | None]
    ) -> tuple[list[list[Any]], Ints, list[int]]:
        """The points' columns, each point's message, and the messages of another shape."""
        others: list[int] = []
        try:
            points = list(map(self._decode, values))
        except (ValueError, TypeError, RecursionError):
            points = [self._decode_or_note(value, at, others) for at, value in enumerate(values)]
        messages = np.arange(len(points))
        if list in set(map(type, points)):
            lists = [each if type(each) is list else [each] for each in points]
            messages = messages.repeat(list(map(len, lists)))
            points = [point for each in lists for point in each]

        def column(path: str) -> list[Any]:
            if path == RECORD_TIME:
                return [times[at] for at in messages.tolist()]
            if path == RECORD_KEY:
                text = {key: key_text(key) for key in set(keys)}
                return [text[keys[at]] for at in messages.tolist()]
            return list(map(attrgetter(self._attributes[path]), points))

        for path in self._texts:
            watched, cells = may_be_watched(path, self._fields), set(column(path)) - {None}
            cells = {cell for cell in cells if watched or not is_truth(cell)}
            if any(read_cell(path, cell, self._fields) is not None for cell in cells):
                return [], messages[:0], list(range(len(values)))
        absent = [self._name] * self._key_width + [None] * len(self._roles)
        filled = zip(self._roles, absent, strict=False)
        columns = [column(path) if path else [cell] * len(points) for (path, *_), cell in filled]
        return columns, messages, others

    def _decode_or_note(self, value: Any, at: int, others: list[int]) -> Any:
        try:
            return self._decode(value)
        except (ValueError, TypeError, RecursionError):
            others.append(at)
            return []


def typed_json(mapping: Mapping, seen: Sequence[str]) -> TypedJson | None:
    """None unless each field has one role and one place, and is among a message's, if `seen`."""
    fields = mapping.fields
    paths = [*mapping.key, *mapping.time, mapping.event_id, *mapping.values, *fields.tags]
    if seen and not fields.values and not {*mapping.key, *mapping.values} <= {*seen, RECORD_KEY}:
        return None
    if mapping.reads_zones and any(map(names_zone, seen)):
        return None
    others = [path for path in seen if path and path not in paths and path[0] != "@"]
    others = [] if fields.values else others
    paths += others
    inner = {path.rsplit(".", up)[0] for path in paths for up in range(1, path.count(".") + 1)}
    shared = set(mapping.values) & {*mapping.key, *mapping.time, *fields.tags}
    fits = fields.points is None and not shared and inner.isdisjoint(paths)
    return TypedJson(mapping, others) if fits else None
