"""Lists, pages, odd names and numbers, and what a bad question is told."""

import json
import math
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pandas as pd
import pytest

from tests.dashboard.stores import made_alert
from tests.streams.api.serving import FAULT, NAMES, POINTS, fill, save, serving
from tests.streams.running import MINUTE, ORIGIN, run_through, settings_for
from tsmon.alerts.alert import instant, iso_times
from tsmon.batch import DAY, SECOND, Batch
from tsmon.engine.processor import Points
from tsmon_streams.api.paging import write_cursor
from tsmon_streams.store import compaction, open_store
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.queries_points import points_around


def at(row):
    return iso_times([ORIGIN + row * MINUTE])[0]


def test_any_name_finds_its_own_points_alerts_and_explanation(either, cli):
    values = fill(either.url)
    with serving(either.url) as api:
        assert sorted(one["name"] for one in api.walk("series", limit=1)) == sorted(NAMES)
        for name, own in zip(NAMES, values.T, strict=True):
            points = api.walk("points", series=name, limit=150)
            assert [one["value"] for one in points] == [x if np.isfinite(x) else None for x in own]
            assert [one["time"] for one in points] == list(map(at, range(POINTS)))
            assert {one["fate"] for one in points[10:13]} == {"missing"}
            assert (
                api.walk("points", series=name, since=at(5), until=at(9), limit=2) == points[5:10]
            )

            alerts = api.walk("alerts", series=name)
            assert {one["id"] for one in alerts} == {
                one.id for one in either.alerts() if one.series == name
            }
            incidents = api.walk("incidents", series=name)
            assert {one["id"] for one in incidents} == {one["incident"] for one in alerts} != set()
            assert api.walk("alerts", incident=incidents[0]["id"], series=name)
        told = cli("explain", name, "--at", at(FAULT), "--store", either.url, "--json")
        explained = api.read("explain", series=name, at=at(FAULT))
        assert explained == json.loads(told.stdout)
        assert explained["alerts"]

        for path in ("alerts", "incidents"):
            for key in ("series", "kind", "text"):
                assert api.read(path, **{key: "a\0b"})["items"] == []
        assert api.read("series", text="\0")["items"] == []
        assert api.get("series", params={"cursor": write_cursor("series", ("\0", "\0"))}).is_success
        for path, status, cause in REFUSED:
            answer = api.get(path)
            assert (answer.status_code, cause in answer.json()["error"]) == (status, True), path


REFUSED = [
    ("points?series=nul", 404, "Did you mean 'null'"),
    ("points?series=a%00b", 404, "no series"),
    ("explain?series=a%00b&at=2026-01-01", 404, "no series"),
    ("points?series=%FF", 400, "not UTF-8"),
    ("points", 400, "`series`"),
    ("points?series=null&since=9999-01-01T00:00:00Z", 400, "1678 to 2261"),
    ("points?series=null&limit=10001", 400, "limit"),
    ("explain?series=null&at=0001-01-01T00:00:00Z", 400, "1678 to 2261"),
    ("alerts?since=NaN", 400, "since: 'NaN'"),
    ("incidents?until=99999w", 400, "until"),
    ("alerts?limit=inf", 400, "limit"),
    ("alerts?limit=1&limit=2", 400, "more than once"),
    ("alerts?serie=null", 400, "`serie`"),
    ("alerts?state=opne", 400, "'opne'"),
    ("alerts?monitor=plan", 404, "Did you mean 'plant'"),
    ("alerts?incident=%00", 404, "no incident"),
    ("alerts/%00", 404, "no alert"),
    ("incidents/%00", 404, "no incident"),
    ("alerts?cursor=%C3%BC", 400, "cursor"),
    (f"alerts?cursor={write_cursor('incidents', (0, 'a'))}", 400, "cursor"),
    (f"alerts?cursor={write_cursor('alerts', (2**63, 'a'))}", 400, "cursor"),
    ("nothing", 404, "openapi.json"),
]


def test_pages_neither_skip_nor_repeat_while_alerts_come_and_change(either):
    """Three share each time. One that comes to notify moves its incident's `raised` forward."""
    days = DAY // SECOND
    first = [made_alert(n // 3 * days, id=f"a{n}", series=f"s{n}", minor=True) for n in range(12)]
    save(either.url, *first)
    steps = count()

    def write():
        step = next(steps)
        promoted = replace(first[step % 12], minor=False, promoted=instant((100 + step) * DAY))
        save(either.url, promoted, made_alert((50 + step) * days))

    with serving(either.url) as api:
        for path in ("incidents", "alerts"):
            before = api.read(path)["items"]
            assert len(before) >= 12
            walked = api.walk(path, write, limit=2)
            assert [one["id"] for one in walked] == [one["id"] for one in before]
        assert api.read("incidents/a0")["raised"] >= "1970-04-11"


def test_points_that_share_a_time_are_paged_through_compactions(either, monkeypatch):
    monkeypatch.setattr(compaction, "FRESH_POINTS", 25)
    monkeypatch.setattr(compaction, "BLOCK_POINTS", 25)
    rows = np.arange(140)
    batch = Batch(["pump"], rows * 0, ORIGIN + rows // 14 * MINUTE, rows[:, None] * 1.0)
    parts = iter(rows.reshape(-1, 10))

    def write(steps=1):
        with open_store(either.url) as store, store.write() as connection:
            appender = compaction.Appender(connection, "plant", 0)
            for some in islice(parts, steps):
                appender.append(connection, PointBlock.of(Points.unscored(batch.take(some))))

    run_through(settings_for(either.url), batch.take(next(parts)))
    write(7)
    with serving(either.url) as api:
        points = api.walk("points", write, series="pump", limit=9)
    assert [one["value"] for one in points] == list(range(140))

    with open_store(either.url) as store:  # as `explain` reads a long series
        for minute, before, own in ((6, 20, range(78, 103)), (10**6, 20, range(120, 140))):
            near = points_around(store, "plant", "pump", ORIGIN + minute * MINUTE, before, 5)
            assert set(own) <= set(near.batch.values[:, 0]) and len(near.batch) < 90


def test_numbers_that_json_lacks_are_null_and_severity_is_a_floor(either):
    odd = {"score": math.inf, "observed": math.nan, "parts": {"a": -math.inf}}
    grave = made_alert(1, severity="critical", window=(1.0, math.nan), **odd)
    save(either.url, grave, made_alert(2 * 10**6, severity="info"))
    with serving(either.url) as api:
        alert = api.read("alerts/at-1")
        assert [alert[key] for key in (*odd, "window")] == [None, None, {"a": None}, [1, None]]
        for path in ("alerts", "incidents"):
            assert [one["score"] for one in api.walk(path, severity="warning")] == [None]


def test_a_file_with_no_times_has_row_numbers(tmp_path, cli):
    values = np.random.default_rng(0).normal(size=600)
    values[500] = 80
    pd.DataFrame({"value": values}).to_csv(tmp_path / "rows.csv", index=False)
    assert cli("replay", tmp_path / "rows.csv", "--store", tmp_path / "s.db").returncode == 0
    with serving(str(tmp_path / "s.db")) as api:
        page = api.read("points", series="rows", since=500, until=501)
        assert ([one["time"] for one in page["items"]], page["timed"]) == ([500, 501], False)
        assert api.read("series")["items"][0]["last_time"] == 599
        assert 500 in [one["raised"] for one in api.walk("alerts")]
        assert api.read("explain", series="rows", at=500)["reading"]["value"] == pytest.approx(80)
        assert "row number" in api.get("points?series=rows&since=7d").json()["error"]


def test_it_waits_for_its_store(stored):
    with serving(stored.url) as api:
        health = api.base_url.join("/healthz")
        assert (api.get("alerts").status_code, api.get(health).status_code) == (503, 503)
        save(stored.url, made_alert(1))
        assert (len(api.walk("alerts")), api.get(health).status_code) == (1, 200)
