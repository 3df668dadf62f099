"""Where bytes come from: files, folders, globs, standard input and uploads."""

import bz2
import glob
import gzip
import io
import lzma
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tsmon.errors import InputError
from tsmon.io.fields import FileFormat

FORMAT_OF_SUFFIX: dict[str, FileFormat] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".dat", ".txt"], "csv"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".lp", ".line"], "line"),
    ".arff": "arff",
}
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_NOT_DATA = ("readme", "license", "licence", "copying")


@dataclass(frozen=True)
class Upload:
    """A file in memory. It can stand wherever a path does.

    Args:
        name: The file's name, whose suffix hints at its format.
        data: Its content.

    Example:
        >>> from tsmon.io import read_table
        >>> read_table(Upload("a.csv", b"n\\n1\\n2"))["n"].tolist()
        [1, 2]
    """

    name: str
    data: bytes = field(repr=False)


Origin = str | os.PathLike[str] | Upload


class InputFile:
    """Bytes that can be read again and again, and the share read so far."""

    def __init__(self, origin: Origin) -> None:
        self.progress = 0.0
        self._data = origin.data if isinstance(origin, Upload) else None
        self.label = origin.name if isinstance(origin, Upload) else os.fspath(origin)
        self._path = Path(self.label)
        if self._data is None:
            self._find()
        self.name, self.suffix = _split_name(Path(self.label).name)

    def _find(self) -> None:
        if self.label == "-":
            self.label = "stdin"
            self._spool(sys.stdin.buffer)
        elif self._path.is_dir():
            raise InputError(f"{self.label} is a folder, but one file is needed here")
        elif not self._path.exists():
            raise InputError(f"{self.label}: no such file")
        elif not self._path.is_file():
            with self._path.open("rb") as pipe:
                self._spool(pipe)

    def _spool(self, pipe: Any) -> None:
        """A pipe can be read only once, so keep a copy on disk."""
        with tempfile.NamedTemporaryFile(prefix="tsmon-", delete=False) as copy:
            self._path = Path(copy.name)
            weakref.finalize(self, self._path.unlink, missing_ok=True)
            while data := pipe.read1():  # `read` would put off a signal until the pipe fills
                copy.write(data)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content from its start, decompressed."""
        with self._path.open("rb") if self._data is None else io.BytesIO(self._data) as raw:
            magic = raw.read(8)
            size = max(raw.seek(0, os.SEEK_END), 1)
            raw.seek(0)
            self._share: Callable[[], float] = lambda: raw.tell() / size
            codecs = [codec for start, codec in _DECOMPRESSORS.items() if magic.startswith(start)]
            try:
                yield codecs[0].open(raw) if codecs else raw
            except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
                if not codecs:
                    raise
                raise InputError(f"the compressed data is damaged or cut short: {error}") from None

    def read(self, stream: IO[bytes], size: int) -> bytes:
        """Read from what `open` gave, and note the progress."""
        data = stream.read(size)
        self.progress = self._share()
        return data


def _split_name(name: str) -> tuple[str, str]:
    """The name without suffixes, and the suffix that tells the format.

    >>> _split_name("pump.v1.2.CSV.gz")
    ('pump.v1.2', '.csv')
    """
    path = Path(name)
    if path.suffix.lower() in _COMPRESSED_SUFFIXES:
        path = Path(path.stem)
    if path.suffix[1:].isdigit():
        return path.name, ""
    return path.stem, path.suffix.lower()


def expand(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files that names, folders and globs stand for, each once.

    Args:
        paths: Files, folders and globs. "-" is standard input.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pathlib.Path(folder, "march.csv").touch()
        ...     [file.name for file in expand([f"{folder}/*.csv"])]
        ['march.csv']
    """
    files: dict[Path, Path] = {}
    for given in (os.fspath(path) for path in paths):
        matches = [given]
        if given != "-" and not Path(given).exists():
            matches = sorted(glob.glob(given, recursive=True))  # noqa: PTH207 (may be absolute)
        if not matches:
            raise InputError(f"{given}: no such file")
        for match in map(Path, matches):
            for file in _data_files(match) if match.is_dir() else [match]:
                files.setdefault(file.resolve(), file)
    return list(files.values())


def _data_files(folder: Path) -> list[Path]:
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and _split_name(path.name)[1] in FORMAT_OF_SUFFIX
        and not path.name.lower().startswith(_NOT_DATA)
        # Hidden files, and the lock files of an open spreadsheet.
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(f"{folder} holds no file that ends in {', '.join(FORMAT_OF_SUFFIX)}")
    return found
