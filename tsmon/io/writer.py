"""Tables written by suffix. The old file stays until the new one is whole."""

import gzip
import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol, Self

import pyarrow as pa

from tsmon.errors import InputError
from tsmon.io.spelling import arff_text, csv_text, join_lines, json_text, spell
from tsmon.io.stdout import StdoutDraft, format_name, is_stdout

_ROWS_AT_ONCE = 100_000


class _Format(Protocol):
    def write(self, table: pa.Table) -> None: ...
    def close(self) -> None: ...


def _write_rows(
    out: IO[bytes], table: pa.Table, around: list[str], quote: Callable[[str], str], missing: str
) -> None:
    """`around` is the text before each cell of a row, and after the last."""
    for rows in table.combine_chunks().to_batches(_ROWS_AT_ONCE):
        if rows.num_rows and rows.num_columns:
            cells = [spell(column, quote, missing) for column in rows.columns]
            parts = [part for pair in zip(around, cells, strict=False) for part in pair]
            out.write(join_lines([*parts, around[-1]]))


def _between(separator: str, table: pa.Table) -> list[str]:
    return ["", *[separator] * (table.num_columns - 1), "\n"]


class _DelimitedWriter:
    def __init__(self, separator: str, out: IO[bytes]) -> None:
        self._separator, self._out, self._started = separator, out, False

    def write(self, table: pa.Table) -> None:
        if not self._started:
            self._started = True
            self._out.write(f"{self._separator.join(map(csv_text, table.column_names))}\n".encode())
        missing = '""' if table.num_columns == 1 else ""  # readers skip an empty line
        _write_rows(self._out, table, _between(self._separator, table), csv_text, missing)

    def close(self) -> None:
        pass


class _JsonLines:
    def __init__(self, out: IO[bytes]) -> None:
        self._out = out

    def write(self, table: pa.Table) -> None:
        keys = [f"{',' if i else '{'}{json_text(n)}:" for i, n in enumerate(table.column_names)]
        _write_rows(self._out, table, [*keys, "}\n"], json_text, "null")

    def close(self) -> None:
        pass


class _Parquet:
    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._writer: Any = None

    def write(self, table: pa.Table) -> None:
        from pyarrow import parquet

        if self._writer is None:
            schema = pa.schema([field.with_type(_stored(field.type)) for field in table.schema])
            self._writer = parquet.ParquetWriter(self._out, schema)
        self._writer.write_table(table.cast(self._writer.schema))

    def close(self) -> None:
        if self._writer is None:
            self.write(pa.table({}))
        self._writer.close()


def _stored(kind: pa.DataType) -> pa.DataType:
    """A type that later chunks fit too."""
    if pa.types.is_timestamp(kind):
        return pa.timestamp(kind.unit, "UTC")
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _stored(kind.value_type))
    return pa.string() if pa.types.is_null(kind) else kind


class _Arff:
    """The header lists every nominal value, so the rows wait on disk until all are known."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._rows = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._kinds: dict[str, str | dict[str, None]] = {}

    def write(self, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            labels = self._kinds.setdefault(name, _arff_kind(column.type))
            if isinstance(labels, dict) and pa.types.is_dictionary(column.type):
                for chunk in column.chunks:
                    labels.update(dict.fromkeys(map(str, chunk.dictionary.to_pylist())))
        _write_rows(self._rows, table, _between(",", table), arff_text, "?")

    def close(self) -> None:
        lines = ["@relation tsmon", ""]
        for name, kind in self._kinds.items():
            declared = kind if isinstance(kind, str) else f"{{{','.join(map(arff_text, kind))}}}"
            lines.append(f"@attribute {arff_text(name)} {declared}")
        with self._rows:
            self._out.write("\n".join([*lines, "", "@data", ""]).encode())
            self._rows.seek(0)
            shutil.copyfileobj(self._rows, self._out)


def _arff_kind(kind: pa.DataType) -> str | dict[str, None]:
    if pa.types.is_dictionary(kind):
        return {}
    if pa.types.is_boolean(kind):
        return "{false,true}"
    if pa.types.is_timestamp(kind):
        return "date \"yyyy-MM-dd'T'HH:mm:ss\""
    return "numeric" if pa.types.is_integer(kind) or pa.types.is_floating(kind) else "string"


_FORMATS: dict[str, Callable[[IO[bytes]], _Format]] = {
    ".csv": partial(_DelimitedWriter, ","),
    ".tsv": partial(_DelimitedWriter, "\t"),
    ".jsonl": _JsonLines,
    ".ndjson": _JsonLines,
    ".parquet": _Parquet,
    ".arff": _Arff,
}


def _format_of(name: str) -> Callable[[IO[bytes]], _Format]:
    for suffix, kind in _FORMATS.items():
        if name.lower().removesuffix(".gz").endswith(suffix):
            return kind
    raise InputError(f"{name}: the name must end in one of {', '.join(_FORMATS)}")


def as_arrow(frame: Any) -> pa.Table:
    """A DataFrame, or a mapping of names to arrays, as an Arrow table. No index is kept."""
    if isinstance(frame, pa.Table):
        return frame
    pairs = list(frame.items())
    names = [str(name) for name, _ in pairs]
    return pa.table([_as_column(cells) for _, cells in pairs], names=names)


def _as_column(cells: Any) -> Any:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # objects of mixed types
        import pandas as pd

        return pa.array([None if pd.isna(cell) is True else str(cell) for cell in cells])


def draft(path: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    """A binary file that takes its place, or is printed, only when the `with` block ends well."""
    return StdoutDraft() if is_stdout(path) else _FileDraft(path)


class _FileDraft:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._target = Path(path).resolve()
        if not self._target.parent.is_dir():
            raise InputError(f"{path}: the folder {Path(path).parent} does not exist")
        if self._target.exists() and not self._target.is_file():
            raise InputError(f"{path} is not a plain file")
        if not os.access(self._target if self._target.exists() else self._target.parent, os.W_OK):
            raise InputError(f"{path}: no permission to write there")
        self._draft = self._target.with_name(f".tsmon-{secrets.token_hex(8)}.part")

    def __enter__(self) -> IO[bytes]:
        self._file = self._draft.open("xb")
        if self._target.exists():
            shutil.copymode(self._target, self._draft)
        return self._file

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._file.flush()
                os.fsync(self._file.fileno())
                self._file.close()
                self._draft.replace(self._target)
        finally:
            with suppress(OSError):  # the first failure is the one to report
                self._file.close()
            self._draft.unlink(missing_ok=True)


class TableWriter:
    """Write chunks with the same columns. The file appears when the `with` block ends well.

    Args:
        path: Where to write. Its suffix names the format.

    Example:
        >>> import pandas as pd, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     with TableWriter(f"{folder}/out.csv") as writer:
        ...         writer.write(pd.DataFrame({"n": [1, 2]}))
        ...         writer.write(pd.DataFrame({"n": [3]}))
        ...     pd.read_csv(f"{folder}/out.csv")["n"].tolist()
        [1, 2, 3]
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._name = format_name(os.fspath(path))
        self._kind = _format_of(self._name)
        self._draft = draft(path)

    def __enter__(self) -> Self:
        self._files = ExitStack()
        out: Any = self._files.enter_context(self._draft)
        if self._name.lower().endswith(".gz"):
            out = self._files.enter_context(gzip.GzipFile("", "wb", 4, out))
        self._format = self._kind(out)
        self._files.callback(self._format.close)
        return self

    def write(self, chunk: Any) -> None:
        self._format.write(as_arrow(chunk))

    def __exit__(self, *failure: Any) -> None:
        self._files.__exit__(*failure)


def write_table(frame: Any, path: str | os.PathLike[str]) -> None:
    """Write a DataFrame as CSV, TSV, JSON Lines, Parquet or ARFF, by the path's suffix.

    "-" is standard output, as CSV, and "-.jsonl" and the like name another format for it.

    Args:
        frame: A DataFrame.
        path: Where to write. Its suffix names the format.

    Example:
        >>> import pandas as pd, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_table(pd.DataFrame({"n": [1, 2]}), f"{folder}/out.parquet")
        ...     pd.read_parquet(f"{folder}/out.parquet")["n"].tolist()
        [1, 2]
    """
    with TableWriter(path) as writer:
        writer.write(frame)


def table_bytes(frame: Any, suffix: str = ".csv") -> bytes:
    """What `write_table` would write to a file with this suffix.

    Args:
        frame: A DataFrame.
        suffix: Names the format, such as ".parquet".

    Example:
        >>> import pandas as pd
        >>> table_bytes(pd.DataFrame({"n": [1, 2]})).decode().split()
        ['n', '1', '2']
    """
    out = io.BytesIO()
    writer = _format_of(suffix)(out)
    writer.write(as_arrow(frame))
    writer.close()
    return out.getvalue()
