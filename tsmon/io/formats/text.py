"""A text file as blocks of whole lines in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.io.source import InputFile

BLOCK_BYTES = 4 * 2**20

# What spreadsheets and loggers save in.
_LATIN = ["cp1252", "cp1250", "mac_roman"]
_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", *_LATIN]
_ENCODINGS += ["cp1251", "cp932", "gb18030", "cp949", "big5"]
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}|([\x81-\x9f].){3}")
_FOREIGN_LINE = re.compile(rb"(?m)^[^\n\x80-\xff]*[\x80-\xff].*")


class Text:
    def __init__(self, source: InputFile, encoding: str | None) -> None:
        self.source = source
        self.encoding = encoding  # None while all bytes so far have been ASCII
        try:
            b"0000".decode(encoding or "ascii", "ignore")
        except (LookupError, UnicodeError):
            raise InputError(f"unknown encoding {encoding!r}") from None

    def head(self, size: int = 2**16) -> str:
        """The start of the text, which may stop within a line."""
        data = next(self._as_utf8(size), b"")
        return data.decode(errors="ignore").replace("\r\n", "\n").replace("\r", "\n")

    def whole(self) -> bytearray:
        data = bytearray()
        for block in self._as_utf8(BLOCK_BYTES):
            data += block
            if len(data) > limits.DOCUMENT_BYTES:
                raise InputError(
                    f"the document is over the limit of {limits.DOCUMENT_BYTES >> 20} MiB; "
                    "save it as JSON Lines, CSV or Parquet"
                )
        return data

    def blocks(self, quoted: bool = False) -> Iterator[tuple[int, bytes]]:
        """Each block's first line number, and its bytes. `quoted` keeps a quoted cell whole."""
        line, rest = 1, b""
        for data in self._as_utf8(BLOCK_BYTES):
            if b"\n" not in data and b"\r" in data[:-1]:
                data = data.replace(b"\r", b"\n")
            elif b"\r\r\n" in data[:4096]:  # as Python's csv module writes on Windows
                data = data.replace(b"\r\r\n", b"\n")
            if len(rest) + (data.find(b"\n") + 1 or len(data)) > limits.LINE_BYTES:
                raise InputError(f"line {line} is over the limit of {limits.LINE_BYTES >> 20} MiB")
            if len(data) < BLOCK_BYTES // 8:  # the end, which may lack a line end
                rest += data
                continue
            end = data.rfind(b"\n") + 1
            if not end:
                rest += data
                continue
            block, rest = b"".join((rest, memoryview(data)[:end])), data[end:]
            if quoted and b'"' in block and (end := _outside_quotes(block)) < len(block):
                block, rest = block[:end], block[end:] + rest
            yield line, block
            line += count_bytes(block, "\n")
        if rest.strip(b"\0\x1a"):  # padding, and the end mark of DOS
            yield line, rest.rstrip(b"\0\x1a")

    def lines(self) -> Iterator[tuple[int, str]]:
        for first, block in self.blocks():
            yield from enumerate(map(bytes.decode, block.splitlines()), first)

    def _as_utf8(self, size: int) -> Iterator[bytes]:
        decoder, done = None, 0
        with self.source.open() as stream:
            while data := self.source.read(stream, size):
                if self.encoding is None and (not data.isascii() or (not done and _is_wide(data))):
                    self.encoding = _detect(data)
                if self.encoding is None:
                    yield data
                else:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    try:
                        text = decoder.decode(data, final=len(data) < size)
                        yield (text if done else text.lstrip("\ufeff")).encode()
                    except UnicodeError as error:
                        place = done + getattr(error, "start", 0)
                        raise InputError(
                            f"byte {place:,} is not {self.encoding} text; give --encoding"
                        ) from None
                done += len(data)


def _is_wide(data: bytes) -> bool:
    """Whether these are 16-bit or 32-bit characters."""
    start = data[:64].rstrip(b"\0")
    return start.count(0) > 2 or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _detect(data: bytes) -> str:
    wide = _is_wide(data)
    with suppress(UnicodeError):
        if not wide:
            codecs.utf_8_decode(data, "strict", False)  # the block may end within a character
            return "utf_8"
    from charset_normalizer import from_bytes

    # The detector judges a few stretches only, so it is shown the lines that are not ASCII.
    whole_lines = data[: data.rfind(b"\n") + 1] or data
    lines = _FOREIGN_LINE.findall(whole_lines) or _FOREIGN_LINE.findall(data)
    sample = data[: 2**14] if wide else b"\n".join(lines[:200])
    found = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False)
    fitting = [name for match in found for name in match.could_be_from_charset]
    fitting = [name for name in fitting if name.startswith(("utf_16", "utf_32")) == wide]
    if not fitting:
        raise InputError("this is not text in a known encoding; give --encoding or --format")
    # A few lone accents and degree signs give the detector nothing to go on.
    other_script = [name for name in fitting if name not in _LATIN]
    usual = other_script if _FOREIGN_WORD.search(sample) else ["cp1252"]
    return next((name for name in usual if name in fitting), fitting[0])


def thread_shares(block: bytes) -> tuple[int, int]:
    """The threads that should parse a block, and the bytes for each."""
    if len(block) < 2**20:
        return 1, len(block) + 1
    from tsmon.threads import thread_count

    threads = min(thread_count(), 8)
    return threads, len(block) // threads + 1


def count_bytes(block: bytes, character: str) -> int:
    codes, step = np.frombuffer(block, np.uint8), 2**18  # steps that stay in the cache
    pieces = (codes[at : at + step] for at in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _outside_quotes(block: bytes) -> int:
    """The last line end with an even number of quotes before it, if one is near."""
    quotes, end = count_bytes(block, '"'), len(block)
    while quotes % 2 and end and len(block) - end < 2**16:
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - block.count(b'"', start, end), start
    return len(block) if quotes % 2 or not end else end
