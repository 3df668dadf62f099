"""A store as the first version wrote it: a checkpoint, a journal and an open alert.

Later versions must carry on from it. `python -m tests.streams.old_store` writes it anew, which
is right only while that version is unreleased.
"""

import lzma
import tempfile
import threading
from pathlib import Path

from tests.streams.running import readings, settings_for
from tsmon.monitors.build import build_processor
from tsmon_streams.store import open_store
from tsmon_streams.store.partitions import Claim
from tsmon_streams.store.schema import WHOLE
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff

FIXTURE = Path(__file__).with_name("store_0001.db.xz")

_ALL = readings(series=1, points=400, faults=0)
_ALL.values[285:300] = 90
PAST, NEXT = _ALL.take(slice(300)), _ALL.take(slice(300, None))


def settings(url):
    return settings_for(url, high=50)


def unpack(folder):
    path = folder / "old.db"
    path.write_bytes(lzma.decompress(FIXTURE.read_bytes()))
    return str(path)


def write():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.db")
        with open_store(str(path)) as store:
            claim = Claim(store, "plant", WHOLE, None)
            processor = build_processor(settings(str(path)).monitors[0])
            partition = MonitorPartition(claim, processor, Backoff(threading.Event()))
            partition.apply(PAST.take(slice(290)))
            partition.commit()
            list(partition.checkpoint())
            partition.apply(PAST.take(slice(290, None)))
            partition.commit()
        FIXTURE.write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    write()
