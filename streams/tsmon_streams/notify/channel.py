"""What the dispatcher asks of a way to reach a receiver."""

from abc import ABC, abstractmethod

from tsmon.errors import ServiceError
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.settings import Receiver


class Undelivered(ServiceError):
    """The message may not have arrived. The text holds no secret, and so no URL."""


class Refused(Undelivered):
    """The receiver objects to this very message, so the next one may fare better."""


class Channel(ABC):
    receiver: Receiver
    grouped = True  # whether it reaches people, for whom a storm should be one message
    repeat: int | None = None  # how often an open alert is sent again
    forgets = False  # whether the receiver takes an alert that is not sent again as resolved

    @abstractmethod
    def send(self, message: Message) -> None:
        """Return once the receiver has the message, or raise Undelivered."""

    def check(self) -> str:
        """Try the connection without notifying anyone, and say what was found."""
        return "cannot be tried without a message"

    def close(self) -> None:  # noqa: B027
        pass
