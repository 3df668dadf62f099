"""Alerts of monitors that are removed, renamed or changed in kind."""

import time

import pytest
import sqlalchemy as sa
import tomlkit

from tests.streams.running import message, running
from tsmon.settings import load_settings
from tsmon_streams.service import Service
from tsmon_streams.store import open_store, schema
from tsmon_streams.worker import roster


@pytest.fixture
def tables(tmp_path, webhook, monkeypatch):
    """Gives settings in which each named monitor has one reading past its limit."""
    monkeypatch.setattr(roster, "_LOOK_SECONDS", 0.1)
    (file := tmp_path / "points.jsonl").write_bytes(message("a", time.time_ns(), 90) + b"\n")
    source = {"kind": "file", "path": str(file)}
    receiver = {"name": "hook", "kind": "webhook", "url": webhook.url}

    def tables(stored, *names, **more):
        return {
            "store": stored.url,
            "service": {"listen": ""},
            "notify": {"receivers": [receiver], "group_wait": "1ms"},
            "monitors": [{"name": name, "source": source, "high": 50, **more} for name in names],
        }

    return tables


def run_from(path, tables):
    path.write_text(tomlkit.dumps(tables))
    Service(load_settings(path), path=path).run(until_caught_up=True)


def open_monitors(stored):
    return sorted(alert.monitor for alert in stored.alerts() if alert.end is None)


def told(webhook, monitor):
    return [one for body in webhook.bodies for one in body["alerts"] if one["monitor"] == monitor]


def test_a_rename_between_two_runs_withdraws_and_its_undoing_reopens(
    either, tables, webhook, tmp_path
):
    run_from(tmp_path / "b.toml", tables(either, "another's"))
    run_from(tmp_path / "a.toml", tables(either, "old"))
    run_from(tmp_path / "a.toml", tables(either, "new"))
    assert open_monitors(either) == ["another's", "new"]
    first, last = told(webhook, "old")
    assert (last["event"], last["withdrawn"]) == ("resolved", True)
    assert last["summary"].endswith("not recovered: the monitor was removed or renamed.")
    assert any("[withdrawn] a" in body["details"] for body in webhook.bodies)
    with open_store(either.url) as store:
        due = sa.select(schema.outbox.c.due).where(schema.outbox.c.alert_id == first["id"])
        assert store.column(due) == [None, None]

    run_from(tmp_path / "a.toml", tables(either, "old"))
    assert open_monitors(either) == ["another's", "old"]
    assert told(webhook, "old")[2:] == [first]


def test_a_monitor_is_withdrawn_once_the_last_worker_drops_it(either, tables):
    with running(load_settings(tables(either, "both", "first's"))) as first:
        first.until(lambda: len(open_monitors(either)) == 2, "the first worker's alerts")
        with running(load_settings(tables(either, "both", "second's"))) as second:
            second.until(lambda: len(open_monitors(either)) == 3, "the second worker's alert")
            first.service.reload(lambda: load_settings(tables(either, "third")))
            first.until(lambda: open_monitors(either) == ["both", "second's", "third"], "a reload")
            second.service.reload(lambda: load_settings(tables(either, "second's")))
            first.until(lambda: open_monitors(either) == ["second's", "third"], "both reloads")


def test_a_monitor_that_nobody_runs_is_withdrawn_in_the_end(stored, tables, tmp_path, monkeypatch):
    run_from(tmp_path / "a.toml", tables(stored, "gone"))
    with running(load_settings(tables(stored, "here"))) as live:
        live.until(lambda: open_monitors(stored) == ["gone", "here"], "its own alert")
        monkeypatch.setattr(roster, "ABANDONED_SECONDS", 0)
        live.until(lambda: open_monitors(stored) == ["here"], "the withdrawal")
    assert "no worker runs" in next(a.summary for a in stored.alerts() if a.monitor == "gone")


def test_a_new_kind_withdraws_and_raises_what_is_still_wrong(either, tables, tmp_path):
    run_from(tmp_path / "a.toml", tables(either, "plant"))
    with (tmp_path / "points.jsonl").open("ab") as file:
        file.write(2 * (message("a", time.time_ns(), 91) + b"\n"))  # a lone first row would wait
    for _ in range(2):
        run_from(tmp_path / "a.toml", tables(either, "plant", machine={}))
    old, new = either.alerts()
    assert (old.withdrawn, "kind was changed" in old.summary) == (True, True)
    assert (new.observed, new.end, len(either.points())) == (91, None, 3)


def test_a_new_kind_waits_for_the_workers_that_run_the_old(stored, tables):
    changed = load_settings(tables(stored, "plant", "marker", machine={}))
    with running(load_settings(tables(stored, "plant"))) as first:
        first.until(stored.alerts, "the alert")
        with running(changed) as second:
            second.until(lambda: open_monitors(stored) == ["marker", "plant"], "the second worker")
            first.service.reload(lambda: changed)
            first.until(lambda: open_monitors(stored) == ["marker"], "the withdrawal")
