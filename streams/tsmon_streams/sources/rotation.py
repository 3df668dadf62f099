"""The files that a followed file has been renamed or copied to."""

import os
import re
from pathlib import Path

_STAMP = r"[._-]\d[\dT_.-]*"  # a number or a date


def relatives(path: Path) -> dict[Path, os.stat_result]:
    """The other files in the folder whose names start the same, oldest first."""
    found = {}
    for other in path.parent.glob("*"):
        try:
            if other.name.startswith(path.stem) and other != path and other.is_file():
                found[other] = other.stat()
        except FileNotFoundError:  # rotated again just now
            continue
    return dict(sorted(found.items(), key=lambda item: (item[1].st_mtime_ns, _age(item[0]))))


def is_rotation(other: Path, path: Path, known: Path | None) -> bool:
    """Whether the name is like `a.csv.1`, or like that of a `known` rotation.

    On its own, a name such as `a-1.csv` may well be another sender's file.
    """
    patterns = [re.escape(path.name) + _STAMP]
    if known:
        pieces = re.split(r"\d+", known.name.removeprefix(path.stem))
        patterns.append(re.escape(path.stem) + r"\d+".join(map(re.escape, pieces)))
    return re.fullmatch("|".join(patterns), other.name) is not None


def _age(path: Path) -> list[int]:
    """Among files of one time, a higher number is older, and a higher date is newer."""
    numbers = re.findall(r"\d+", path.name)
    dated = any(len(number) >= 4 for number in numbers)
    return [int(number) * (1 if dated else -1) for number in numbers]
