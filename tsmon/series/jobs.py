"""Long work in pieces, so that it spreads over threads, reports progress and can be interrupted."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeVar

from tsmon.threads import map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called with the share done, from 0 to 1.
Progress = Callable[[float], None] | None

# A piece of this many table cells takes a few milliseconds, which outweighs handing it to a thread.
PIECE_CELLS = 2**25


def run_pieces(
    job: Callable[[Item], Result], pieces: Sequence[Item], n_jobs: int | None, progress: Progress
) -> list[Result]:
    finished = count(1)

    def run(piece: Item) -> Result:
        result = job(piece)
        if progress:
            progress(next(finished) / len(pieces))
        return result

    return map_threads(run, pieces, n_jobs)


def slices(total: int, cells_each: int) -> list[slice]:
    """`range(total)` in pieces, where each item costs about `cells_each`."""
    size = max(1, PIECE_CELLS // max(1, cells_each))
    return [slice(start, min(total, start + size)) for start in range(0, total, size)]


def stage(progress: Progress, number: int, stages: int) -> Progress:
    """Progress for one of several equal stages."""
    return None if progress is None else lambda share: progress((number + share) / stages)
