"""A file that grows by lines. It is followed through rotation, also across a restart."""

import codecs
import os
import time
import zlib
from collections.abc import Container
from pathlib import Path
from typing import Any, BinaryIO

from tsmon.errors import InputError, ServiceError
from tsmon_streams.errors import NotThereYet
from tsmon_streams.rejection import Rejection
from tsmon_streams.sources.csv_lines import CsvLines
from tsmon_streams.sources.source import (
    LONGEST_PAYLOAD,
    Backlog,
    Decoder,
    Delivery,
    Source,
    deliver,
)

LONGEST_LINE = 4 << 20
_MARK_BYTES = 1024  # just before the position; they tell a grown file from a rewritten one
_ROTATION_SECONDS = 1.0  # that a writer gets to finish with a file that has been renamed


class FileSource(Source):
    def __init__(self, path: str, decoder: Decoder) -> None:
        super().__init__()
        self._path, self._decoder = Path(path), decoder
        self.description = f"file {path}"
        self._file = self._open(self._path)
        self._offset = self._line = self._mark = self._unfinished = 0
        self._replaced_at: float | None = None

    def label(self, part: int) -> str:
        return "file"

    def start(self, part: int, position: Any, receipts: Container[bytes]) -> None:
        if position is None:
            return
        self._offset, self._line, self._mark = (position[x] for x in ("offset", "line", "mark"))
        if isinstance(self._decoder, CsvLines):
            # Version 0.1.0 named series so and stored no flag. They keep their names.
            self._decoder.listed = bool(position.get("listed", True))
        if self._mark_of(self._file) != self._mark and not self._find_rotated():
            self._start_anew("is not the file that was being read")

    def poll(self, seconds: float) -> list[Delivery]:
        if self._mark_of(self._file) != self._mark and not self._find_rotated():
            self._start_anew("was cut short or rewritten")
        replaced = self._is_replaced()
        self._file.seek(self._offset)
        data = self._file.read(LONGEST_LINE)
        if not self._offset and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(f"{self._path} is UTF-16. A growing file must be UTF-8.")
        # A last line with no newline may be half written, unless its writer has moved on.
        end = len(data) if replaced and len(data) < LONGEST_LINE else data.rfind(b"\n") + 1
        self._unfinished = len(data) - end
        if end:
            return self._lines(data[:end])
        if len(data) == LONGEST_LINE:
            return [self._overlong(data)]
        if replaced:
            self._file.close()
            self._file = self._open(self._path)
            self._offset = self._line = self._mark = 0
        else:
            time.sleep(seconds)
        return []

    def backlog(self, part: int) -> Backlog | None:
        size = os.fstat(self._file.fileno()).st_size
        waiting = max(size - self._offset - self._unfinished, 0)
        return Backlog(waiting + (self._replaced_at is not None), time.monotonic())

    def close(self) -> None:
        self._file.close()

    def _open(self, path: Path) -> BinaryIO:
        try:
            return path.open("rb", buffering=0)
        except FileNotFoundError:
            raise NotThereYet(f"There is no file {path}") from None
        except OSError as error:
            raise ServiceError(f"Cannot read {path}: {error.strerror}") from None

    def _mark_of(self, file: BinaryIO) -> int:
        start = max(self._offset - _MARK_BYTES, 0)
        file.seek(start)
        return zlib.crc32(file.read(self._offset - start))

    def _find_rotated(self) -> bool:
        """Carry on in the renamed or copied file, if it is still beside the new one."""
        for path in sorted(self._path.parent.iterdir()):
            if (
                path.name.startswith(self._path.stem)
                and path.is_file()
                and os.access(path, os.R_OK)
            ):
                file = self._open(path)
                if self._mark_of(file) == self._mark:
                    self._file.close()
                    self._file = file
                    return True
                file.close()
        return False

    def _start_anew(self, why: str) -> None:
        message = f"{self._path} {why} after line {self._line}. Reading it from its start."
        self.notices.append(("file replaced", message))
        self._offset = self._line = self._mark = 0

    def _is_replaced(self) -> bool:
        try:
            same = os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
        except FileNotFoundError:
            same = True
        self._replaced_at = None if same else self._replaced_at or time.monotonic()
        return time.monotonic() - (self._replaced_at or float("inf")) > _ROTATION_SECONDS

    def _lines(self, data: bytes) -> list[Delivery]:
        lines = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n").split(b"\n")
        numbered = [(n, line) for n, line in enumerate(lines, self._line + 1) if line.strip()]
        if isinstance(self._decoder, CsvLines):
            self._file.seek(0)
            if not self._decoder.learn(self._file.read(1 << 16)):
                time.sleep(0.1)
                self._unfinished += len(data)
                return []
            numbered = [(n, line) for n, line in numbered if n > self._decoder.header_lines]
        return [
            deliver(
                self._decoder,
                [line for _, line in numbered],
                lambda at: f"{self._path.name} line {numbered[at][0]}",
                position=self._advance(len(data), len(lines)),
            )
        ]

    def _overlong(self, data: bytes) -> Delivery:
        place = f"{self._path.name} line {self._line + 1}"
        reason = f"the line is longer than {LONGEST_LINE >> 20} MiB"
        rejection = Rejection("undecodable", reason, place, payload=data[:LONGEST_PAYLOAD])
        return Delivery(position=self._advance(len(data), 0), rejections=[rejection])

    def _advance(self, size: int, lines: int) -> dict[str, int]:
        self._offset += size
        self._line += lines
        self._mark = self._mark_of(self._file)
        listed = isinstance(self._decoder, CsvLines) and self._decoder.listed
        return {"offset": self._offset, "line": self._line, "mark": self._mark, "listed": listed}
