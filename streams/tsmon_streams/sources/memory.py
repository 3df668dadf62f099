"""A source that the program itself feeds, so that the worker can run with no broker."""

from tsmon.batch import Batch
from tsmon.engine.processor import Feedback
from tsmon_streams.sources.queued import QueuedSource
from tsmon_streams.sources.source import Delivery


class MemorySource(QueuedSource[Batch | Feedback]):
    """A source that your own program feeds. Give it to a `Service`.

    Args:
        capacity: How many items may wait before `put` blocks.

    Example:
        >>> import numpy as np
        >>> source = MemorySource()
        >>> source.put(Batch(["boiler"], np.array([0]), np.array([0]), np.array([[71.5]])))
        >>> [len(delivery.batch) for delivery in source.poll(1)]
        [1]
    """

    description = "this program"
    misses_downtime = True

    def __init__(self, capacity: int = 64) -> None:
        super().__init__(capacity)
        self._ending = False

    def put(self, item: Batch | Feedback, timeout: float | None = None) -> None:
        """Hand over a batch or feedback. It waits while the worker is `capacity` items behind."""
        self.waiting.put(item, timeout=timeout)

    def end(self) -> None:
        """The monitor stops once it has stored what was put before."""
        self._ending = True

    def poll(self, seconds: float) -> list[Delivery]:
        ending = self._ending
        items = self.take(0 if ending else seconds)
        self.ended = ending
        return [
            Delivery(batch=item) if isinstance(item, Batch) else Delivery(feedback=[item])
            for item in items
        ]
