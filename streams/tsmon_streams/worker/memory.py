"""How much more memory this process may take: by its rlimits, its cgroups and the host."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import psutil

_RESERVE = 5  # one part in so many is left for steps, checkpoints and the growth of arrays
_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By a line's controller: the folder, the limit's file, and the count of what cannot be reclaimed.
_VERSIONS = {
    "": ("", "memory.max", "anon"),
    "memory": ("memory", "memory.limit_in_bytes", "total_rss"),
}


def spare_bytes() -> int:
    process, caps = _caps(int(time.monotonic()))
    used = process.memory_info()
    return max(min(cap - cap // _RESERVE - getattr(used, measure) for measure, cap in caps), 0)


@lru_cache(1)
def _caps(second: int) -> tuple[psutil.Process, list[tuple[str, int]]]:
    """Each cap, with the measure that it limits. They are slow to read, so once a second."""
    process = psutil.Process()
    free = min([psutil.virtual_memory().available, *_free_in_cgroups()])
    caps = [("rss", process.memory_info().rss + free)]
    if psutil.LINUX:
        for measure, limit in (("vms", psutil.RLIMIT_AS), ("data", psutil.RLIMIT_DATA)):
            if (soft := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                caps.append((measure, soft))
    return process, caps


def _free_in_cgroups() -> Iterator[int]:
    """A parent's limit binds too, and a container sees its own group as the root."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _VERSIONS:
            root, limit, used = _VERSIONS[controller]
            own = Path(path.lstrip("/"))
            for folder in (_CGROUPS / root / group for group in (own, *own.parents)):
                with suppress(OSError, ValueError, KeyError):  # no such group, or "max"
                    most = int((folder / limit).read_text())
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield most - int(counts[used])
