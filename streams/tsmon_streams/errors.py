"""Failures that more than one part of the service knows of."""

import traceback
from pathlib import Path

from tsmon.errors import InputError, ServiceError


class Unavailable(ServiceError):
    """The store or a schema registry is away. The job that needed it can be tried again."""


class NotThereYet(ServiceError):
    """A topic or a file that its writer may be about to make."""


def describe(error: BaseException) -> str:
    """For logs and the store. Only the project's own messages are sure to hold no secret."""
    if isinstance(error, InputError | ServiceError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    places = [f"in {Path(frame.filename).name} line {frame.lineno}" for frame in frames]
    return " ".join([type(error).__name__, *places])
