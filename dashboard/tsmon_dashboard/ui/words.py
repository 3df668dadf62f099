"""Small pieces of wording that several pages share."""

import time

from tsmon.alerts.wording import length_of_time


def label(identifier: str) -> str:
    """
    >>> label("level_shift")
    'Level shift'
    """
    return identifier.replace("_", " ").capitalize()


def ago(moment: int) -> str:
    elapsed = round(time.time_ns() - moment, -9)
    return "just now" if elapsed < 2e9 else f"{length_of_time(elapsed)} ago"


def size(length: float) -> str:
    """
    >>> size(999), size(1_250_000)
    ('999 bytes', '1.2 MB')
    """
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if length >= scale:
            return f"{length / scale:.1f} {unit}"
    return f"{length:.0f} bytes"
