"""A store with a block of each form that revision 0012 writes.

Running this file wrote `store_0012.db.xz`. No later revision may write it anew.
"""

import lzma
import tempfile
from pathlib import Path

import numpy as np

from tsmon.batch import SECOND, STALE, Batch
from tsmon.engine.processor import Points
from tsmon_streams.store import open_store
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.compaction import Appender

STORE = Path(__file__).with_name("store_0012.db.xz")

# As columns in a bucket, with a rollup; as columns on a shelf; as compressed rows; and plain.
COUNTS = {"bucket": 6000, "shelf": 1000, "few": 10, "fresh": 10}


def points_of(name):
    """Rounding leaves these as they are."""
    rows = np.arange(COUNTS[name])
    values = (2000 + rows % 97) / 100
    scores = np.where(rows % 50 == 7, 1 + 1 / 3, rows % 64 / 256)
    low, high = 16 + rows % 5 / 8, 24 + rows % 3 / 4
    values[1:5] = np.nan, STALE, -np.inf, 0.1 + 0.2
    scores[:3] = low[:3] = high[:3] = np.nan
    low[5] = high[5] = 1 / 3
    times = (1_700_000_000 + 60 * rows + rows % 2) * SECOND
    batch = Batch([name], rows * 0, times, values[:, None], event_ids=(rows % 10).astype(object))
    return Points(batch, scores, low, high, (~np.isfinite(values)).astype(np.uint8))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with open_store(f"{folder}/store.db") as store, store.write() as connection:
            appender = Appender(connection, "plant", 0)
            for each in COUNTS:
                appender.append(connection, PointBlock.of(points_of(each)))
                if each != "fresh":
                    appender.compact(connection)
        STORE.write_bytes(lzma.compress(Path(folder, "store.db").read_bytes()))
