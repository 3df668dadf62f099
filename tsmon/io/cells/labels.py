"""Keys, tags and event ids, spelled the same whether a file or a message brought them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsmon.arrays import Ints
from tsmon.io.cells.arrow import as_text, distinct, matches, try_cast

BLANK = "(blank)"

_JOINT = "\x1f"
TIDY = r"^[!-&(-~]([ -~]*[!-~])?$"  # what `clean` is sure to leave as it is
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_GUARDED = re.compile(r"^'(?=[=+\-@])")  # how our own CSV keeps text from running as a formula


def clean(text: str | None) -> str:
    """Text without the differences that nobody can see."""
    text = (text or "").strip().strip("\0\ufeff\u200b")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return _GUARDED.sub("", text) if text[:1] == "'" else text


def read_keys(columns: Sequence[pa.Array], skip_blanks: bool = False) -> tuple[list[str], Ints]:
    """The distinct keys, and each row's place among them. Several columns are joined by "/"."""
    text, *others = map(as_text, columns)
    if others:
        text = pc.binary_join_element_wise(text, *others, _JOINT, null_handling="replace")
    coded = text.dictionary_encode(null_encoding="encode")
    codes = np.array(coded.indices, np.int64)
    names = coded.dictionary.to_pylist()
    untidy = np.flatnonzero(~matches(coded.dictionary, TIDY))
    if not untidy.size:
        return names, codes
    for at, spelling in zip(
        untidy.tolist(), coded.dictionary.take(untidy).to_pylist(), strict=True
    ):
        parts = [clean(part) for part in (spelling or "").split(_JOINT)]
        names[at] = "/".join(part or BLANK for part in parts if part or not skip_blanks) or BLANK
    place: dict[str, int] = {}
    merged = np.array([place.setdefault(name, len(place)) for name in names], np.int64)
    return list(place), merged[codes]


def read_tags(cells: pa.Array) -> NDArray[np.object_]:
    spellings, codes = distinct(as_text(cells))
    return np.array([clean(each) for each in spellings], object)[codes]


def read_ids(cells: pa.Array) -> NDArray[Any]:
    """Integers, or else objects: an integer for "7", text for "007", and None for no id."""
    text = as_text(cells)
    whole = try_cast(text, pa.int64())
    if whole is not None and not text.null_count and whole.cast(pa.string()).equals(text):
        ids: NDArray[Any] = np.array(whole)
        if ((ids > -(10**18)) & (ids < 10**18)).all():
            return ids
    spellings = map(clean, text.to_pylist())
    return np.array(
        [int(s) if _WHOLE_NUMBER.fullmatch(s) else s or None for s in spellings], object
    )
