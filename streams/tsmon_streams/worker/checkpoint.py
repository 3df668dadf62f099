"""Saving a partition's state, a slice at a time, while its steps go on."""

import tempfile
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import IO

import msgspec

from tsmon.engine.processor import SERIES_KEY
from tsmon_streams.store import state as stored
from tsmon_streams.store.database import DiskFull
from tsmon_streams.store.partitions import Claim
from tsmon_streams.worker.retry import Backoff
from tsmon_streams.worker.state import State

_SLICE_BYTES, _SLICE_KEYS = 4 << 20, 2000
_IN_MEMORY = 16 << 20  # beyond this a snapshot waits on disk, so that memory does not double


def checkpoint(claim: Claim, state: State, retry: Backoff) -> Iterator[None]:
    """Every input applied so far must be committed. Steps may follow each `yield`."""
    step, status = claim.step, deepcopy(state.status())
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as spool:
        sizes = _spool(state.changes(), spool)
        keys: list[list[str]] = []
        gone: list[str] = []
        for size in sizes:
            yield
            part = msgspec.msgpack.decode(spool.read(size))
            retry(partial(stored.write_state, claim, step, part))
            keys.append(list(part))
            gone += [key for key, data in part.items() if data is None]
    for at in range(0, len(status.names), _SLICE_KEYS):
        yield
        retry(partial(stored.write_status, claim, status, slice(at, at + _SLICE_KEYS)))
    forgotten = [key.removeprefix(SERIES_KEY) for key in gone if key.startswith(SERIES_KEY)]
    for at in range(0, len(forgotten), _SLICE_KEYS):
        retry(partial(stored.forget_series, claim, forgotten[at : at + _SLICE_KEYS]))
    retry(partial(stored.finish_checkpoint, claim, step))
    for some in keys:
        yield
        retry(partial(stored.drop_older_state, claim, step, some))


def _spool(changes: Iterable[tuple[str, bytes | None]], spool: IO[bytes]) -> list[int]:
    sizes = []
    for part in _slices(changes):  # a plug-in's own OSError is no sign of a full disk
        try:
            sizes.append(spool.write(msgspec.msgpack.encode(part)))
            spool.flush()
        except OSError as error:
            raise DiskFull(
                f"Cannot write a checkpoint's copy in {tempfile.gettempdir()}: {error.strerror}. "
                "Nothing is lost: free some space or set TMPDIR, then start again."
            ) from None
    spool.seek(0)
    return sizes


def _slices(changes: Iterable[tuple[str, bytes | None]]) -> Iterator[dict[str, bytes | None]]:
    part: dict[str, bytes | None] = {}
    size = 0
    for key, data in changes:
        if size >= _SLICE_BYTES or len(part) >= _SLICE_KEYS:
            yield part
            part, size = {}, 0
        part[key] = data
        size += len(data or b"")
    yield part
