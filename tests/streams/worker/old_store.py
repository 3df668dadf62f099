"""A store in which release 0.1.0 ran its own detectors, killed with alerts open.

That release wrote the fixture by running this file. No later one may write it anew.
"""

import lzma
import tempfile
import threading
from pathlib import Path

import numpy as np

from tsmon.batch import SECOND, Batch
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.partitions import Claim

FIXTURE = Path(__file__).with_name("store_of_detectors_0001.db.xz")
ORIGIN, STEP, DAY = 1_767_571_200 * SECOND, 1800 * SECOND, 48

# In steps. The first three series are faulty from before the checkpoint, and "ramp" from after it.
NAMES = ["default", "light", "counter", "ramp"]
FAULT, CHECKPOINT, KILL, MENDED, SECOND_FAULT, LENGTH = 715, 720, 740, 745, 900, 940

_RULES = [{"match": "light", "preset": "light"}, {"match": "counter", "counter": True}]
MONITORS = {
    "plant": {"zone": "Asia/Kolkata", "sentinels": [-999], "series": _RULES},
    "totals": {"aggregate": {"every": "30m", "statistics": ["sum"]}},
}


def monitor(name, **changes):
    return load_settings({"name": name, **MONITORS[name], **changes}).monitors[0]


def rows(name, start, stop):
    steps = np.arange(LENGTH)
    cycle = 50 + 10 * np.sin(2 * np.pi * steps / DAY)
    values = cycle[:, None] + np.random.default_rng(0).normal(0, 1, (LENGTH, 4)).round(1)
    values[FAULT:MENDED, :3] += 300
    values[CHECKPOINT + 2 : MENDED, 3] += np.minimum(1.5 ** np.arange(23), 300)
    values[SECOND_FAULT : SECOND_FAULT + 3] += 900
    values[:, 2] = values[:, 2].cumsum()
    names = NAMES if name == "plant" else NAMES[:1]
    if name == "plant":
        values[300, :] = -999
    chosen, codes = np.indices((stop - start, len(names))).reshape(2, -1) + np.c_[[start, 0]]
    return Batch(names, codes, ORIGIN + chosen * STEP, values[chosen, codes][:, None])


def _write(store, name):
    """These two imports are that release's."""
    from tsmon_streams.worker.partition import Partition
    from tsmon_streams.worker.patience import Patience

    claim = Claim(store, name, schema.WHOLE, None)
    partition = Partition(claim, build_processor(monitor(name)), Patience(threading.Event()))
    for start, stop in ((0, CHECKPOINT), (CHECKPOINT, KILL)):
        partition.apply(rows(name, start, stop))
        partition.progress.newest = ORIGIN + (stop - 1) * STEP
        partition.commit()
        if stop == CHECKPOINT:
            list(partition.checkpoint())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with open_store(f"{folder}/store.db") as written:
            for each in MONITORS:
                _write(written, each)
        FIXTURE.write_bytes(lzma.compress(Path(folder, "store.db").read_bytes()))
