"""Failures that more than one part of the service knows of."""

from tsmon.errors import ServiceError


class NotThereYet(ServiceError):
    """A topic or a file that its writer may be about to make."""
