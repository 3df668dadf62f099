"""What the dispatcher asks of a way to reach a receiver."""

from abc import ABC, abstractmethod

from tsmon.errors import ServiceError
from tsmon_streams.notification import OutboxEntry
from tsmon_streams.notify.message import Message
from tsmon_streams.notify.settings import Receiver


class Undelivered(ServiceError):
    """The message may not have arrived. The text holds no secret, and so no URL.

    `retry_after` is for how many seconds the receiver has asked to be sent nothing.
    """

    def __init__(self, text: str = "", retry_after: float = 0, status: int = 0) -> None:
        super().__init__(text)
        self.retry_after, self.status = retry_after, status


class Away(Undelivered):
    """The receiver takes nothing for now, so no other message would fare better."""


class Refused(Undelivered):
    """The receiver objects to this very message, so the next one may fare better."""


class TooLarge(Refused):
    """The receiver may take the message in parts."""


class Channel(ABC):
    """The way to one receiver. Subclass it, and give an instance to a `Service`.

    Attributes:
        receiver: Its name, and which alerts it gets.

    Example:
        >>> class Printer(Channel):
        ...     receiver = Receiver(name="printer", severity="info")
        ...
        ...     def send(self, message):
        ...         print(message.title)
        >>> Printer().receiver.name
        'printer'
    """

    receiver: Receiver
    grouped = True  # whether it reaches people, for whom a storm should be one message
    max_alerts: int | None = None  # in one message
    repeat: int | None = None  # how often an open alert is sent again
    forgets = False  # whether the receiver takes an alert that is not sent again as resolved
    queues: tuple[str, ...] = ()  # of all the receiver's targets, if it has several

    @abstractmethod
    def send(self, message: Message) -> None:
        """Return once the receiver has the message, or raise Undelivered."""

    def labels(self, entry: OutboxEntry) -> dict[str, str] | None:
        """What the receiver knows the alert by. It is stored, and comes back as `entry.labels`."""
        return None

    def check(self) -> str:
        """Try the connection without notifying anyone, and say what was found."""
        return "cannot be tried without a message"

    def close(self) -> None:  # noqa: B027
        pass
