"""The series in a file or DataFrame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tsmon.batch import Batch
from tsmon.io.fields import Fields, as_names
from tsmon.io.source import Source
from tsmon.io.table import read_table


@dataclass
class Counts:
    rows: int = 0
    missing: int = 0
    untimed: int = 0


class SeriesReader:
    def __init__(self, source: Any, fields: Fields | None = None) -> None:
        given = fields or Fields()
        self.name = (
            "value" if hasattr(source, "index") and hasattr(source, "iloc") else Source(source).name
        )
        frame = self._frame = read_table(source)
        time = as_names(given.time) or [c for c in frame if frame[c].dtype.kind == "M"][:1]
        key = as_names(given.key) or [c for c in frame if frame[c].dtype.kind == "O"][:1]
        taken = {*time, *key, *given.tags, given.event_id, "Label", "anomaly", "changepoint"}
        values = given.values or [
            c for c in frame if frame[c].dtype.kind in "fi" and c not in taken
        ]
        self.fields = given.overridden_by(
            Fields(time=tuple(time), key=tuple(key), values=tuple(values))
        )
        self.progress = 0.0
        self.counts = Counts(len(frame))

    def read(self) -> Batch:
        frame, fields = self._frame, self.fields
        codes, names = np.zeros(len(frame), np.int64), [self.name]
        if fields.key:
            codes, names = pd.factorize(frame[fields.key[0]])
        times = np.arange(len(frame))
        if fields.time:
            times = pd.DatetimeIndex(frame[fields.time[0]]).as_unit("ns").asi8.copy()
        self.progress = 1.0
        return Batch(
            [str(name) for name in names],
            codes,
            times,
            np.array(frame[list(fields.values)], float, order="C"),
            tuple(map(str, fields.values)),
            frame[fields.event_id].to_numpy() if fields.event_id else None,
            {tag: frame[tag].astype(str).to_numpy(object) for tag in fields.tags},
            keyed=bool(fields.key),
            timed=bool(fields.time),
        )

    def __iter__(self) -> Iterator[Batch]:
        yield self.read()

    def inferred(self) -> list[str]:
        return [f"time: {self.fields.time}", f"values: {self.fields.values}"]

    def quality(self) -> list[str]:
        return []
