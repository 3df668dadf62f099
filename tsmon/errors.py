"""Errors that the user can mend. The command line prints them with no traceback."""

import importlib
import sys
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input or settings. The message names the cause and the place.

    Example:
        >>> import tsmon
        >>> try:
        ...     tsmon.replay("absent.csv")
        ... except InputError as error:
        ...     print(error)
        absent.csv: no such file
    """


class NotFound(InputError):
    """No monitor, series, alert or the like has that name or id."""


class WrongState(InputError):
    """The action is not for an alert in that state."""


class ServiceError(RuntimeError):
    """A broker, database or disk that cannot be used. The message holds no secret."""


def suggest(given: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    known = sorted(choices)
    if nearest := get_close_matches(given, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known[:40])}."


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} cannot be {value!r}. {suggest(str(value), choices)}")
    return value


def import_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # A bare `pip` may be another environment's, where tsmon is not installed.
        command = f"{sys.executable} -m pip install 'tsmon[{extra}]'"
        raise InputError(f"This needs the {extra} extra: {command}") from error
