"""Searching alerts and exploring series, on a store that changes under the viewer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import fact, go_to, refreshing, settle
from tests.dashboard.stores import HOSTILE, Sensors, made_alert, running_worker
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.alerts import save_alerts
from tsmon_streams.store.queries_alerts import AlertFilter, count_alerts

pytestmark = pytest.mark.xdist_group("browser")

TOOTH = np.linspace(0, 40, 200)


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    url = f"sqlite:///{folder}/plant.db"
    with open_store(url) as store, refreshing(folder, url) as server:
        add_alerts(store, range(0, 3600, 60))
        yield url, store, server


def add_alerts(store, seconds):
    alerts = [made_alert(x, monitor="old", series=f"={HOSTILE[x // 60 % 3]}") for x in seconds]
    with store.write() as connection:
        save_alerts(store, connection, alerts)


def drag(page, start, end):
    """Across the first chart, between two shares of its width."""
    box = page.locator(".nsewdrag").first.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], middle, steps=3)
    page.mouse.up()


def chart(page, expression):
    return page.locator(".chart").first.evaluate(f"chart => chart.{expression}")


def test_a_search_and_a_zoom_outlast_a_refresh(page, plant):
    _, store, server = plant
    page.goto(f"{server.url}/alerts")
    expect(page.get_by_text("60 alerts", exact=True)).to_be_visible()
    page.get_by_role("button", name="Page 3").click()
    expect(page.locator("tbody tr")).to_have_count(10)
    page.get_by_label("Search", exact=True).fill("drop TABLE")
    page.keyboard.press("Enter")
    expect(page.get_by_text("20 alerts", exact=True)).to_be_visible()
    page.get_by_label("Select all").check()
    add_alerts(store, [3720, 3780])
    expect(page.get_by_text("21 alerts, 20 selected")).to_be_visible()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("cell", name="acknowledged")).to_have_count(20)
    assert count_alerts(store, AlertFilter(state="acknowledged")) == 20

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    exported = pd.read_csv(download.value.path())
    assert (len(exported), exported["acknowledged"].count()) == (21, 20)
    assert not exported["series"].str.startswith("=").any()  # a spreadsheet would run it

    page.keyboard.press("Escape")
    go_to(page, "Overview")
    whole, bars = chart(page, "layout.xaxis.range"), page.locator(".bars .point").count()
    drag(page, 0.2, 0.6)
    zoomed = chart(page, "layout.xaxis.range")
    add_alerts(store, [4000])
    expect(page.locator(".bars .point")).to_have_count(bars + 1)
    assert chart(page, "layout.xaxis.range") == zoomed != whole

    box = page.locator(".bars .point").nth(25).bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*middle)
    page.mouse.down()
    add_alerts(store, [4060])
    page.locator(".chart:not([data-drawn])").wait_for()  # a refresh has met the click
    page.mouse.up()
    page.wait_for_url("**/alerts?*")
    raised = page.locator("td:nth-child(4)")
    expect(raised).to_have_text(["1970-01-01 00:25:00"])  # the earlier search is forgotten

    page.locator("tbody a").click()
    expect(fact(page, "Raised")).to_have_text("1970-01-01 00:25:00")
    page.locator("a[href='alert?id=at-1560']").click()
    expect(fact(page, "Raised")).to_have_text("1970-01-01 00:26:00")
    page.go_back()
    expect(fact(page, "Raised")).to_have_text("1970-01-01 00:25:00")
    page.go_back()
    expect(raised).to_have_text(["1970-01-01 00:25:00"])
    page.go_back()
    expect(page.locator("h1.heading")).to_have_text("Overview")


def test_a_selected_stretch_finds_its_like_and_a_zoom_is_an_address(page, plant):
    url, _, server = plant
    with running_worker(url, silent=False, detectors=[]) as source:
        sensors = Sensors(source, HOSTILE[:1])
        sensors.send(2000)
        sensors.send(5000, HOSTILE[0], TOOTH)
        second = sensors.time
        sensors.send(3000, HOSTILE[0], TOOTH / 2)
        page.goto(f"{server.url}/series")
        expect(page.get_by_text("10,000 readings")).to_be_visible()
    settle(page)
    assert chart(page, "_fullData.at(-1).y.length") <= 3000
    assert chart(page, "_fullData.at(-1).y.reduce((a, b) => Math.max(a, b))") > 88

    page.get_by_role("radio", name="Finds others like it").click()
    page.wait_for_function("() => document.querySelector('.chart').layout.dragmode == 'select'")
    drag(page, 0.19, 0.23)
    best = page.locator("tbody tr").first
    expect(best.get_by_role("link")).to_have_text(HOSTILE[0])
    found = pd.Timestamp(best.locator("td").nth(1).inner_text())
    assert found.value == pytest.approx(second - 100e9, abs=30e9)

    page.get_by_role("radio", name="Zooms").click()
    page.wait_for_function("() => document.querySelector('.chart').layout.dragmode == 'zoom'")
    drag(page, 0.1, 0.2)
    page.wait_for_url("**/*until=*")
    page.reload()
    settle(page)
    assert chart(page, "_fullData.at(-1).y.length") == pytest.approx(1000, rel=0.05)


def test_a_settled_alert_is_accepted_on_its_page(plant, page):
    _, store, server = plant
    alert = made_alert(7, id="settled", monitor="old", severity="critical", end=None)
    with store.write() as connection:
        save_alerts(store, connection, [replace(alert, settled=alert.raised)])
    try:
        page.goto(f"{server.url}/alert?id=settled")
        expect(fact(page, "State")).to_have_text("Settled, still open")
        page.get_by_role("button", name="Accept the new level").click()
        expect(fact(page, "State")).to_have_text("Settled, acknowledged")
    finally:
        store.change(schema.alerts.delete().where(schema.alerts.c.id == "settled"))
