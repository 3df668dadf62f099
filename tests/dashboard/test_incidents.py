"""Incidents, their triage, and the viewer's place in their list."""

import signal
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import click, fact, go_to, refreshing, settle, submit, watched_page
from tests.dashboard.stores import made_alert
from tests.streams.running import run_through, settings_for
from tsmon.alerts.alert import instant
from tsmon.batch import SECOND
from tsmon.simulate.plant import Plant
from tsmon_streams.store import open_store
from tsmon_streams.store.alerts import save_alerts
from tsmon_streams.store.feedback import give_verdict, name_shape, read_name
from tsmon_streams.store.queries_alerts import AlertFilter, count_alerts, get_alert

pytestmark = pytest.mark.xdist_group("browser")

HOUR = 3600
ORIGIN = 1_700_000_000 * SECOND
SHAPED = {"window": (0.0,) * 20 + (1.0, 4.0, 9.0, 4.0, 1.0), "window_onset": 20}


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """The demo's failing gearbox, and an old monitor with an incident each hour of three days."""
    folder = tmp_path_factory.mktemp("incidents")
    url = f"sqlite:///{folder}/plant.db"
    with open_store(url) as store, refreshing(folder, url) as server:
        readings = Plant(ORIGIN).batch(ORIGIN + 6000 * SECOND, ORIGIN + 7300 * SECOND)
        run_through(settings_for(url), readings)
        times = range(0, 72 * HOUR, HOUR)
        add(store, *(made_alert(x, monitor="old", end=instant(x * SECOND)) for x in times))
        yield store, server


def add(store, *alerts):
    with store.write() as connection:
        save_alerts(store, connection, alerts)


def shows(page, text):
    expect(page.get_by_text(text, exact=True)).to_be_visible()


def test_a_dialog_s_click_that_queues_with_a_refresh_is_not_lost(page, plant):
    _, server = plant
    page.goto(f"{server.url}/incidents?monitor=old")
    page.locator("tbody a").first.click()
    click(page, "Add a note")
    page.get_by_role("textbox", name="Note").fill("Seen.")
    server.process.send_signal(signal.SIGSTOP)
    page.wait_for_timeout(4500)  # two refreshes: one will run, and one wait with the click
    click(page, "Save note")
    server.process.send_signal(signal.SIGCONT)
    expect(page.get_by_role("dialog")).to_have_count(0, timeout=30_000)
    expect(page.locator(".notice", has_text="Seen.")).to_have_count(1)


def test_an_incident_is_read_on_a_phone_and_triaged_as_a_whole(page, plant):
    store, server = plant
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(server.url)
    sentence = page.get_by_role("cell", name="3 series moved, vibration first")
    box = sentence.bounding_box()
    assert box["width"] > 300 and box["x"] + box["width"] <= 390
    sentence.click()
    expect(fact(page, "Moved first")).to_have_text("gearbox/vibration")
    settle(page)
    overflows = "tables => tables.filter(table => table.scrollWidth > table.clientWidth).length"
    assert page.locator(".table").evaluate_all(overflows) == 0
    page.set_viewport_size({"width": 1400, "height": 1000})
    expect(page.locator(".annotation-text").first).to_contain_text("1. gearbox/")
    expect(page.locator(".annotation-text")).to_have_count(3)
    assert page.locator(".chart").evaluate("c => c._fullLayout._subplots.xaxis") == ["x"]
    expect(page.locator(".st-key-ranked td", has_text="later")).to_have_count(2)
    expect(page.locator(".st-key-escalations td:nth-child(2)").first).to_have_text("Warning")
    expect(page.locator(".st-key-escalations td:nth-child(2)").last).to_have_text("Critical")

    for name, mark in (("Acknowledge", "acknowledged"), ("Mark real", "real")):
        box = page.get_by_role("button", name=name).bounding_box()
        for _ in range(2):  # the second meets whatever the first has put there
            page.mouse.click(box["x"] + 20, box["y"] + 10)
            expect(fact(page, "State")).to_contain_text(mark)
            settle(page)
    submit(page, "Add a note", "Note", "Oil is low.", "Save note")
    expect(page.get_by_text("Oil is low.")).to_be_visible()
    assert count_alerts(store, AlertFilter(text="gearbox/ acknowledged real")) == 3
    click(page, "Undo")
    click(page, "The acknowledgement")
    expect(fact(page, "State")).to_have_text("Open, real")
    page.keyboard.press("Escape")

    go_to(page, "Overview")
    for typed, matches in (("gearbox/* ", "3 series: gearbox/oil"), ("none", "Matches no series")):
        submit(page, "Start a silence", "Series", typed, "Start silence")
        row = page.locator(".st-key-silences tr", has_text=matches)
        expect(row).to_contain_text("Every monitor")


def test_filters_pages_ticks_and_the_zone_are_kept(browser, page, plant):
    store, server = plant
    page.goto(f"{server.url}/incidents?monitor=old&severity=WARNING&zone=Europe/Berlin")
    shows(page, "72 incidents")
    page.get_by_label("Select row 1", exact=True).check()
    click(page, "Page 3")
    expect(page.locator("tbody tr")).to_have_count(22)
    page.get_by_label("Select row 2", exact=True).check()
    shows(page, "72 incidents, 2 selected")
    go_to(page, "Health")
    expect(page.get_by_role("button", name="Times in Europe/Berlin")).to_be_visible()
    go_to(page, "Incidents")
    expect(page.get_by_label("Select row 2", exact=True)).to_be_checked()
    click(page, "Mark real")
    shows(page, "72 incidents")
    assert count_alerts(store, AlertFilter(monitor="old", verdict="true")) == 2
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(22)
    expect(page.locator("tbody tr").last).to_contain_text("1970-01-01 01:00:00")

    for field, day, left in ((0, "19700102", 49), (1, "19700102", 24)):
        page.get_by_test_id("stDateInput").nth(field).get_by_role("spinbutton").first.click()
        page.keyboard.type(day)
        page.keyboard.press("Escape")
        page.locator("h1.heading").click()
        shows(page, f"{left} incidents")
    with watched_page(browser, timezone_id="Asia/Tokyo") as other:
        other.goto(page.url.replace("zone=", "ignored="))
        shows(other, "24 incidents")
        click(other, "Export")
        with other.expect_download() as download:
            click(other, "CSV")
        raised = pd.to_datetime(pd.read_csv(download.value.path())["raised"])
    assert (len(raised), str(raised[0])) == (24, "1970-01-01 23:00:00+00:00")

    page.goto(f"{server.url}/alerts?severity=grave&since=soon&search=critical+gearbox/vib")
    shows(page, "1 alert")
    expect(page.locator(".notice.warning")).to_have_count(2)


def test_a_level_is_accepted_and_a_mute_undone_in_one_click(page, plant):
    store, server = plant
    settled = made_alert(5, severity="critical", settled=instant(6 * SECOND))
    source = made_alert(10, end=instant(11 * SECOND), **SHAPED)
    add(store, settled, source)
    page.goto(f"{server.url}/incident?id=at-5")
    expect(fact(page, "State")).to_have_text("Settled, still open")
    click(page, "Accept the new level")
    expect(fact(page, "State")).to_have_text("Settled, acknowledged")

    page.locator("a[href='alert?id=at-5']").first.click()
    expect(page.locator("h1.heading")).to_have_text("Alert")
    page.locator("a[href='alert?id=at-10']").first.click()
    expect(fact(page, "State")).to_have_text("Resolved")
    give_verdict(store, source.id, False)  # the page of an ended alert refreshes too
    add(store, replace(source, id="quiet", muted=True, muted_by=source.id))
    expect(page.get_by_role("link", name="See 1 muted alert")).to_be_visible()
    click(page, "Undo the mute")
    expect(fact(page, "State")).to_have_text("Resolved")
    assert get_alert(store, source.id).verdict is None

    go_to(page, "Shapes and fleets")
    name_shape(store, source.id, "rinse", "pump")
    expect(page.get_by_text("Muted in pump")).to_be_visible()
    page.get_by_role("link", name="See its alerts").click()
    shows(page, "1 alert")
    page.locator("tbody a").click()
    click(page, "Name the shape")
    expect(page.get_by_role("checkbox", name="up to twice this one's size")).to_be_checked()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    submit(page, "Name the shape", "Name", "flush", "Save name")
    assert read_name(store, source.id)[2:] == ("flush", "pump")
    submit(page, "Name the shape", "Name", "", "Remove name")
    assert read_name(store, source.id) is None
