"""A store that release 0.1.0 left between two checkpoints, with every kind of journal record.

That release wrote `store_0001.db.xz`, and its PostgreSQL tables as `tables_0001.sql`, by running
this file: `python released.py` in an environment that has it. No later one may write them anew.
"""

import lzma
import tempfile
import threading
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Outage, ShapeName, Verdicts
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.partitions import Claim
from tsmon_streams.worker.inputs import Adopt, Flush, Hold, Release, Remember, Seal, Tick

STORE = Path(__file__).with_name("store_0001.db.xz")
POSTGRES_TABLES = Path(__file__).with_name("tables_0001.sql")
CHECKPOINT, KILL = "checkpoint", "kill"

# Only hard limits and silences alert, so that a better detector changes nothing here.
MONITORS = [
    {"name": "plant", "detectors": [], "high": 50, "silent_after": "30m", "allowed_lateness": "2m"},
    {
        "name": "cards",
        "fields": {"event_id": "id"},
        "labels": {"delay": "1m"},
        "transactions": {"features": [{"kind": "frauds", "high": 0}]},
    },
]


def monitor(name):
    return next(one for one in load_settings({"monitors": MONITORS}).monitors if one.name == name)


def at(minute):
    return (1_700_000_000 + 60 * minute) * SECOND


def readings(name, first, last, high=()):
    minutes = np.arange(first, last)
    values = np.where(np.isin(minutes, high), 90, 20) + minutes % 3 / 10
    return Batch([name], np.zeros(len(minutes), np.int64), at(minutes), values.reshape(-1, 1))


def plant():
    """Each input is answered with the alerts so far."""
    yield readings("quiet", 0, 60)
    yield readings("boiler", 0, 60, high=range(45, 60))
    yield Hold(0, readings("pump", 0, 60))
    yield CHECKPOINT
    yield readings("boiler", 60, 90)
    alerts = yield Flush()
    yield Seal()
    yield ShapeName(at(90), "scale", [one for one in alerts if one.series == "boiler"][-1])
    yield Hold(1, readings("pump", 60, 100, high=range(85, 100)))
    yield Release(at(90))
    elsewhere = build_processor(monitor("plant"))
    elsewhere.process(readings("moved", 0, 90))
    yield Adopt({key: data for key, data in elsewhere.snapshot().items() if "moved" in key})
    yield Remember([b"receipt"])
    yield Tick(at(95))
    yield Outage(at(97))
    yield KILL
    yield readings("quiet", 100, 102)
    yield Release(at(100))
    yield readings("boiler", 80, 90)  # sealed history
    yield readings("boiler", 90, 125)
    yield readings("pump", 100, 125)
    yield Tick(at(126))  # too soon after the outage for "moved" to be silent
    yield Tick(at(140))
    yield readings("twin", 141, 231, high=range(186, 201))  # as the named alert
    yield Flush()


def cards():
    def payment(minute):
        return Batch(
            **vars(readings("card", minute, minute + 1)) | {"event_ids": np.array([minute])}
        )

    yield payment(0)
    yield CHECKPOINT
    yield payment(5)
    yield Verdicts(np.array([5]), np.array([True]), np.array([at(7)]))
    yield KILL
    yield payment(5)
    yield payment(10)


def play(story, apply):
    """Give each input of a story to `apply`, which returns the alerts that it led to."""
    inputs, alerts = story(), []
    try:
        given = next(inputs)
        while True:
            alerts += apply(given)
            given = inputs.send(alerts)
    except StopIteration:
        pass


def _write(store, story):
    """These two imports are that release's."""
    from tsmon_streams.worker.partition import Partition
    from tsmon_streams.worker.patience import Patience

    claim = Claim(store, story.__name__, schema.WHOLE, None)
    partition = Partition(
        claim, build_processor(monitor(story.__name__)), Patience(threading.Event())
    )

    def apply(given):
        if given is KILL:
            raise StopIteration
        if given is CHECKPOINT:
            list(partition.checkpoint())
            return []
        alerts = partition.apply(given).alerts
        partition.commit()
        return alerts

    play(story, apply)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with open_store(f"{folder}/store.db") as store:
            _write(store, plant)
            _write(store, cards)
        STORE.write_bytes(lzma.compress(Path(folder, "store.db").read_bytes()))
    statements = []
    engine = sa.create_mock_engine("postgresql://", lambda sql, *_: statements.append(sql))
    schema.metadata.create_all(engine, checkfirst=False)
    written = (str(sql.compile(dialect=engine.dialect)).strip() for sql in statements)
    POSTGRES_TABLES.write_text("".join(f"{sql};\n".replace(" \n", "\n") for sql in written))
