"""Taking single rows out of a processor's path, wherever they have got to.

A row can make a monitor raise long after it came: once it is no longer held for `allowed_lateness`,
or as an interval's total. So each stage that takes rows in passes them through `screened`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tsmon.batch import Batch

Screen = Callable[[Batch], Batch]  # gives the rows that may go on

_screens: ContextVar[tuple[Screen, ...]] = ContextVar("screens", default=())


def screened(batch: Batch) -> Batch:
    for screen in _screens.get():
        batch = screen(batch)
    return batch


@contextmanager
def screening(screen: Screen) -> Iterator[None]:
    """Of nested screens, the innermost sees rows first."""
    before = _screens.set((screen, *_screens.get()))
    try:
        yield
    finally:
        _screens.reset(before)
