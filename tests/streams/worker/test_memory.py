"""New series are refused before the memory runs out."""

import os
import subprocess
import sys
import threading

import pytest

from tests.streams.running import ORIGIN, message, readings, settings_for
from tests.streams.workers import partitions, write_settings
from tsmon_streams.settings import ServiceSettings
from tsmon_streams.sources.source import Delivery
from tsmon_streams.store import open_store
from tsmon_streams.store.partitions import Claim
from tsmon_streams.worker import live, memory
from tsmon_streams.worker.partition import MonitorPartition
from tsmon_streams.worker.retry import Backoff


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_too_many_names_and_detectors_under_a_cap_of_2_gib(stored, tmp_path):
    """The large series are taken while they are young, and later need more than is left."""
    large = [f"large-{number}" for number in range(3000)]
    names = ["known", *large, *(f"once-{number}" for number in range(120_000)), *large * 16]
    (file := tmp_path / "points.jsonl").write_bytes(
        b"".join(message(name, ORIGIN, 1) + b"\n" for name in names)
    )
    rule = {"match": "large-*", "detectors": [{"kind": "knn", "members": 4096}] * 5}
    source = {"kind": "file", "path": str(file)}
    path = write_settings(tmp_path / "a.toml", stored.url, source, series=[rule])
    capped = ["prlimit", f"--as={2 << 30}", sys.executable, "-m", "tsmon_cli"]
    # Each thread reserves address space, so a host with many cores would start with none to spare.
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "MALLOC_ARENA_MAX": "4"}
    for start in (1, 2):
        with file.open("ab") as growing:
            growing.write(message("known", ORIGIN + start, 1) + b"\n")
        command = [*capped, "run", path, "--until-caught-up"]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | threads)
        assert done.returncode == 0, done.stderr[-3000:]
    with open_store(stored.url) as store:
        (counts,) = (row.counts for row in partitions(store))
    assert counts["accepted"] > 17 * len(large)
    assert counts["accepted"] + counts["refused"] == len(names) + 2
    assert [point[0] for point in stored.points()].count("known") == 3
    notices = " ".join(stored.notices())
    assert "New series are refused" in notices and "but not scored" in notices


@pytest.mark.parametrize(
    "monitor",
    [{}, {"allowed_lateness": "1h"}, {"machine": {}}, {"aggregate": {"every": "1m"}}],
    ids=str,
)
def test_the_journal_refuses_the_same_series_whatever_the_memory(stored, monkeypatch, monitor):
    settings = settings_for(stored.url, **monitor).monitors[0]

    def load():
        return MonitorPartition(
            Claim(store, "plant", 0, None), settings, Backoff(threading.Event())
        )

    with open_store(stored.url) as store:
        monkeypatch.setattr(live, "spare_bytes", lambda: 1 << 19)
        monkeypatch.setattr(live, "_FEWEST_SERIES", 1)
        first = load()
        live.LivePartition(first, ServiceSettings()).take(
            [("", Delivery(batch=readings(200, 20)))], merge=False
        )
        assert first.commit()[1]["refused"] > 0
        monkeypatch.undo()
        saved = dict(first.state.whole())
        assert 0 < sum(key.startswith("series/") for key in saved) < 200
        assert dict(load().state.whole()) == saved


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used", "none"),
    [
        ("0::/pod/box", "pod", "memory.max", "anon", "max"),
        ("4:memory:/pod/box", "memory/pod", "memory.limit_in_bytes", "total_rss", str(2**63)),
    ],
)
def test_the_limit_of_a_parent_cgroup_binds(tmp_path, monkeypatch, line, folder, limit, used, none):
    (membership := tmp_path / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    for group, most in ((tmp_path / folder, "1000"), (tmp_path / folder / "box", none)):
        group.mkdir(parents=True)
        (group / limit).write_text(f"{most}\n")
        (group / "memory.stat").write_text(f"file 500\n{used} 300\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", membership)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert min(memory._free_in_cgroups()) == 700
