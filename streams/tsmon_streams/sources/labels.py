"""Verdicts on a monitor's events, from a file that is rewritten or from JSON messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tsmon.arrays import Ints
from tsmon.batch import Batch
from tsmon.engine.processor import Verdicts
from tsmon.errors import InputError
from tsmon.io.fields import Fields
from tsmon.monitors.labels import LabelSettings, as_verdicts

_decode = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]]).decode


@dataclass(frozen=True)
class _DecodedLabels:
    feedback: list[Verdicts]
    rejected: list[tuple[int, str]]
    batch: Batch
    messages: Ints


class LabelReader:
    def __init__(self, settings: LabelSettings, fields: Fields) -> None:
        self._settings, self._fields = settings, fields
        self._version: tuple[int, int] | None = None

    def decode(self, values: Sequence[bytes | None], *_: Any) -> _DecodedLabels:
        found, rejected = [], []
        for at, value in enumerate(values):
            try:
                labels = _decode(value or b"")
                rows = labels if isinstance(labels, list) else [labels]
                found += [self._verdicts({name: [x] for name, x in row.items()}) for row in rows]
            except (ValueError, msgspec.MsgspecError, RecursionError) as error:
                rejected.append((at, f"not a label: {error}"))
        return _DecodedLabels(found, rejected, Batch.empty(), np.empty(0, np.int64))

    def from_file(self) -> list[Verdicts]:
        """All of the file's verdicts, if it has changed since the last call."""
        if self._settings.file is None:
            return []
        from tsmon.io import read_table

        try:
            stat = Path(self._settings.file).stat()
        except OSError as error:
            raise InputError(f"{self._settings.file}: {error.strerror}") from None
        if self._version == (version := (stat.st_mtime_ns, stat.st_size)):
            return []
        self._version = version
        return [self._verdicts(read_table(self._settings.file, Fields(zone=self._fields.zone)))]

    def _verdicts(self, table: Any) -> Verdicts:
        return as_verdicts(table, self._settings, self._fields.event_id)
