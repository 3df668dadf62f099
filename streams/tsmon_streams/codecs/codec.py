"""Raw messages to a batch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.io.fields import Fields, as_names

FORMATS = ("json", "telegraf", "line", "avro")


@dataclass(frozen=True)
class Decoded:
    batch: Batch
    messages: Ints
    rejected: list[tuple[int, str]]


class Codec:
    def __init__(self, fields: Fields) -> None:
        self.fields = fields

    def decode(
        self, values: Sequence[bytes | None], keys: Any = None, times: Any = None
    ) -> Decoded:
        f = self.fields
        key, time = (*as_names(f.key), "series")[0], (*as_names(f.time), "timestamp")[0]
        columns = f.values or ("value",)
        rows, rejected = [], []
        for index, value in enumerate(values):
            try:
                message = json.loads(value or b"")
                rows += [
                    (
                        index,
                        str(p[key]),
                        _time(p[time]),
                        np.array([p[c] for c in columns], float),
                        p,
                    )
                    for p in (message if isinstance(message, list) else [message])
                ]
            except (ValueError, KeyError, TypeError) as error:
                rejected.append((index, repr(error)))
        names: dict[str, int] = {}
        codes = np.array([names.setdefault(row[1], len(names)) for row in rows], np.int64)
        batch = Batch(
            list(names),
            codes,
            np.array([row[2] for row in rows], np.int64),
            np.array([row[3] for row in rows], float).reshape(-1, len(columns)),
            columns,
            np.array([row[4].get(f.event_id) for row in rows], object) if f.event_id else None,
            {tag: np.array([str(row[4].get(tag)) for row in rows], object) for tag in f.tags},
        )
        return Decoded(batch, np.array([row[0] for row in rows], np.int64), rejected)


def _time(written: Any) -> int:
    if isinstance(written, str):
        return int(np.datetime64(written.removesuffix("Z"), "ns").astype(np.int64))
    return next(int(written * u) for u in (10**9, 10**6, 10**3, 1) if written * u < 9e18)


def build_codec(
    format: str = "json", fields: Fields | None = None, name: str = "value", schemas: Any = None
) -> Codec:
    return Codec(fields or Fields())
