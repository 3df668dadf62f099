"""Each kind of monitor's state as version 0.1.0 saved it, with alerts open and rows held back.

Run as a script under that version, this writes the fixture: each state, and the alerts that the
rest of the input then gave. No case uses the default detectors, so better ones change nothing here.
"""

import lzma
from pathlib import Path

import msgspec
import numpy as np

from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Verdicts, join
from tsmon.monitors.build import build_processor
from tsmon.settings import load_settings

FIXTURE = Path(__file__).with_name("states_1.msgpack.xz")
LENGTH, SAVED = 600, 440  # minutes; each fault lasts from 400 to 480
ORIGIN, MINUTE = 1_767_225_600 * SECOND, 60 * SECOND

_MINUTES = np.arange(LENGTH)
_FAULT = (_MINUTES >= 400) & (_MINUTES < 480)
_WAVE = np.sin(_MINUTES / 3)
_LIMITS = {"detectors": [], "stuck": False, "high": 50}
_IDS = {"fields": {"event_id": "id"}}
_SURGE = {"name": "surge", "onset": 4, "readings": [1] * 4 + [90] * 20 + [1] * 4}

SETTINGS = {
    "series": {**_LIMITS, **_IDS, "shapes": [_SURGE]},
    "transactions": {
        **_IDS,
        "labels": {"delay": "30m"},
        "transactions": {
            "features": [{"kind": "amount"}, {"kind": "sum", "window": "2h", "high": 3000}],
            "refit": "1h",
            "threshold": 2,
            "daily_budget": 500,
        },
    },
    "machine": {"machine": {"learn": 200}},
    "aggregate": {**_LIMITS, "aggregate": {"every": "2m", "statistics": ["sum"]}},
    "fleet": {"fleet": {"step": "1m", "window": 30}},
    "modes": {
        "modes": {
            "examples": {"idle": [[0] * 8], "jammed": [[90] * 8]},
            "unknown_beyond": 500,
            "alert_on": ["jammed"],
        }
    },
}


def monitor(kind):
    return build_processor(load_settings(SETTINGS[kind] | {"allowed_lateness": "3m"}).monitors[0])


def rows(kind, start, stop):
    """Six series that follow one wave. The first has the fault, and the last pauses during it."""
    values = _WAVE[:, None] * np.arange(1, 7) + np.random.default_rng(0).normal(0, 0.1, (LENGTH, 6))
    values[_FAULT, 0] = 90
    sent = np.ones(values.shape, bool)
    sent[415:480, 5] = False
    sent[:start] = sent[stop:] = False
    minutes, codes = np.nonzero(sent)
    ids = minutes * 6 + codes if "fields" in SETTINGS[kind] else None
    names = [f"rig/s{code}" for code in range(6)]
    return Batch(names, codes, ORIGIN + minutes * MINUTE, values[sent][:, None], event_ids=ids)


def carry_on(kind, saved):
    """How many readings came out with each fate, and each alert as it last stood."""
    processor = monitor(kind)
    processor.restore(saved)
    again = 5 if "fields" in SETTINGS[kind] else 0  # minutes that are delivered twice
    outcome = join([processor.process(rows(kind, SAVED - again, LENGTH)), processor.flush()])
    alerts = {a.id: [a.series, a.kind, nanoseconds(a.raised), bool(a.end)] for a in outcome.alerts}
    return {"fates": np.bincount(outcome.points.fates).tolist(), "alerts": alerts}


def read():
    return msgspec.msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))


def _case(kind):
    processor, bad = monitor(kind), np.arange(0, LENGTH, 5) * 6
    processor.tell(Verdicts(bad, np.ones(len(bad), bool), ORIGIN + (bad // 6 + 9) * MINUTE))
    outcome = join(
        [processor.process(rows(kind, 0, SAVED)), processor.tick(ORIGIN + SAVED * MINUTE)]
    )
    saved, latest = dict(processor.snapshot()), {alert.id: alert for alert in outcome.alerts}
    still_open = [alert.id for alert in latest.values() if alert.end is None]
    return {"saved": saved, "open": still_open, "then": carry_on(kind, saved)}


if __name__ == "__main__":
    cases = {kind: _case(kind) for kind in SETTINGS}
    FIXTURE.write_bytes(lzma.compress(msgspec.msgpack.encode(cases)))
