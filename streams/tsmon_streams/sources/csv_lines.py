"""The lines of a growing CSV file, read as `tsmon replay` would read the whole of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs
from msgspec.structs import replace as with_changes

from tsmon.batch import Batch, concatenate
from tsmon.errors import InputError
from tsmon.io import SeriesReader, Upload, read_table
from tsmon.io.fields import Fields
from tsmon_streams.codecs import Decoded


class CsvLines:
    def __init__(self, name: str, fields: Fields) -> None:
        self._name, self._given = name, fields
        self._reader: SeriesReader | None = None
        self._header = b""
        self.listed = False  # whether series are named as if `fields.values` listed its numbers
        self.header_lines = 1 if fields.header_line is None else fields.header_line

    def learn(self, start: bytes) -> bool:
        """Take the header and its meaning from the file's start. False if no row is there yet."""
        if self._reader and start.startswith(self._header):
            return True
        lines = [line + b"\n" for line in start.split(b"\n")[:-1]]
        if len(lines) <= self.header_lines:
            return False
        first, fields = Upload(self._name, b"".join(lines)), self._given
        if self.listed:
            found = SeriesReader(first, fields)
            fields = with_changes(found.fields, units=(*fields.units, *found.rescaled().values()))
            numbers = read_table(first, fields).select_dtypes("number")
            values = tuple(name for name in fields.values or () if name in numbers)
            fields = structs.replace(fields, values=self._given.values or values or fields.values)
        reader = SeriesReader(first, fields, growing=True)
        if not reader.fields.time:
            raise InputError(f"{self._name} has no time column, which a live monitor needs")
        self._reader, self.header_lines = reader, reader.fields.header_line or 0
        self._header = b"".join(lines[: self.header_lines])
        return True

    def decode(self, values: Sequence[bytes], keys: Any = None, times: Any = None) -> Decoded:
        batches: list[Batch] = []
        rejected: list[tuple[int, str]] = []
        self._decode(values, 0, batches, rejected)
        good = np.delete(np.arange(len(values)), [at for at, _ in rejected])
        return Decoded(replace(concatenate(batches), ordered=False), good, rejected)

    def _decode(
        self, lines: Sequence[bytes], first: int, good: list[Batch], bad: list[tuple[int, str]]
    ) -> None:
        """Lines that do not give a row each are halved, until the bad ones stand alone."""
        assert self._reader is not None
        text = self._header + b"\n".join(lines) + b"\n"
        try:
            batch = self._reader.read_more(Upload(self._name, text))
            if len(batch) == len(lines):
                return good.append(batch)
            reason = "the line holds no row with a time"
        except InputError as error:
            reason = str(error)
        if len(lines) == 1:
            return bad.append((first, reason))
        half = len(lines) // 2
        self._decode(lines[:half], first, good, bad)
        return self._decode(lines[half:], first + half, good, bad)
