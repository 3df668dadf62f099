"""Failures that more than one part of the service knows of."""

from tsmon.errors import ServiceError


class Unavailable(ServiceError):
    """The store or a schema registry is away. The job that needed it can be tried again."""


class NotThereYet(ServiceError):
    """A topic or a file that its writer may be about to make."""
