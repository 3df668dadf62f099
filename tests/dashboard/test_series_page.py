"""The Series page: its place, its score, a moment explained, and a rule tried."""

import re
import tomllib
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import Server, choose, fact, fill, go_to, settle, watched_page
from tests.streams.running import run_through, settings_for
from tsmon.batch import MINUTE, Batch

pytestmark = pytest.mark.xdist_group("browser")

NAMES = ["air", "pump [1]", "pump [2]"]
# In Berlin this is 02:30, for the second time that night.
SPIKE = pd.Timestamp("2024-10-27 01:30").value
TIMES = SPIKE + MINUTE * np.arange(-2700, 300)
DROP, CALM = TIMES[2000], TIMES[2400]


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    url = f"sqlite:///{folder}/plant.db"
    values = np.random.default_rng(0).normal(1234500, 1, (len(TIMES), 3)).round(2)
    values[TIMES == SPIKE], values[TIMES == DROP] = 1234987.65, 1234100
    codes = np.tile(np.arange(3), len(TIMES))
    with Server(folder, "dashboard", "--store", url) as server:
        batch = Batch(NAMES, codes, np.repeat(TIMES, 3), values.reshape(-1, 1))
        run_through(settings_for(url, silent=False), batch)
        yield server


def pixel(page, time, value=1234500):
    """Where the first chart draws a reading. Its axis keeps to Berlin's winter time."""
    chart = page.locator(".chart").first
    chart.scroll_into_view_if_needed()
    return chart.evaluate(
        """(chart, [time, value]) => {
            const { xaxis: x, yaxis: y } = chart._fullLayout, box = chart.getBoundingClientRect();
            return [box.x + x._offset + x.d2p(time), box.y + y._offset + y.d2p(value)];
        }""",
        [str(pd.Timestamp(time + 60 * MINUTE)), value],
    )


def drag(page, start, end):
    page.mouse.move(*pixel(page, start))
    page.mouse.down()
    page.mouse.move(*pixel(page, end), steps=3)
    page.mouse.up()


def asked(page, name):
    return parse_qs(urlsplit(page.url).query)[name][0]


def wait_for_readings(page, test):
    readings = "document.querySelector('.chart')?._fullData?.find(x => x.name == 'Reading').y"
    page.wait_for_function(f"() => {readings}?.length {test}")
    settle(page)


def test_a_narrowed_zoomed_and_explained_series_keeps_its_place(browser, plant):
    with watched_page(browser, timezone_id="Europe/Berlin") as page:
        page.goto(f"{plant.url}/series?monitor=plant&name=air")
        chosen = page.get_by_role("combobox", name="Series")
        fill(page, "Narrow the list", "pump")
        expect(chosen).to_have_value("pump [1]")
        settle(page)
        expect(page.locator(".y2title")).to_have_text("Score")

        drag(page, SPIKE - 25 * MINUTE, SPIKE + 25 * MINUTE)
        wait_for_readings(page, "< 60")
        assert int(asked(page, "since")) < SPIKE < int(asked(page, "until"))
        page.reload()
        wait_for_readings(page, "< 60")
        expect(chosen).to_have_value("pump [1]")

        elsewhere, spike = pixel(page, SPIKE + 10 * MINUTE), pixel(page, SPIKE, 1234987.65)
        page.mouse.move(*elsewhere)
        page.mouse.click(*spike)  # sooner than Plotly finds the point under a moving pointer
        expect(page.get_by_text("It raised the spike alert")).to_be_visible()
        expect(fact(page, "Reading")).to_have_text("1,234,987.65")
        expect(page.get_by_role("heading", name="At 2024-10-27 02:30:00")).to_be_visible()

        settle(page)
        page.mouse.dblclick(*pixel(page, SPIKE + 10 * MINUTE), delay=30)
        wait_for_readings(page, "== 3000")
        assert int(asked(page, "at")) == SPIKE
        drag(page, DROP, CALM)
        wait_for_readings(page, "< 500")
        page.get_by_role("radio", name="Day").click()
        wait_for_readings(page, "== 1441")
        expect(page.get_by_role("radio", name="Day")).to_be_checked()
        page.mouse.move(*pixel(page, CALM))
        expect(page.locator(".hovertext")).to_contain_text(re.compile(r"1,234,\d{3}\.\d"))
        page.mouse.click(*pixel(page, CALM))
        expect(page.get_by_text("is under the threshold of 1")).to_be_visible()
        assert abs(int(asked(page, "at")) - CALM) <= 5 * MINUTE

        go_to(page, "Health")
        go_to(page, "Series")
        wait_for_readings(page, "== 1441")
        expect(page.get_by_text("is under the threshold of 1")).to_be_visible()
        page.go_back()  # one step, though the menu's link gained a query on the way
        expect(page.locator("h1.heading")).to_have_text("Health")
        page.go_forward()
        wait_for_readings(page, "== 1441")

        page.get_by_role("radio", name="Finds others like it").click()
        page.wait_for_function("() => document.querySelector('.chart').layout.dragmode == 'select'")
        drag(page, CALM, CALM + 60 * MINUTE)
        expect(page.get_by_text("Searched all of this series.")).to_be_visible()
        page.get_by_text("Also search 1 more series").click()
        expect(page.get_by_text("and all of each of the others")).to_be_visible()
        expect(page.locator(".st-key-matches-table")).to_contain_text("pump [1]")

        # A choice from the list, which a search then removes.
        settle(page)
        choose(page, chosen, "pump [2]")
        fill(page, "Narrow the list", "air")
        expect(chosen).to_have_value("air")


def test_a_rule_is_tried_and_copied(page, plant):
    page.goto(f"{plant.url}/series?monitor=plant&name=pump+[2]&forecast=true")
    expect(page.locator(".legendtext", has_text="Forecast")).to_be_visible()
    settle(page)
    choose(page, page.get_by_role("combobox", name="Direction"), "up")
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("row").filter(has_text="Goes")).to_contain_text(
        [str(pd.Timestamp(DROP))]
    )
    expect(fact(page, "Would come")).to_have_text("0")
    copied = tomllib.loads(page.get_by_test_id("stCode").inner_text())
    assert copied == {"monitors": {"series": [{"match": "pump [[]2]", "direction": "up"}]}}

    fill(page, "Must last for", "a while")
    expect(page.get_by_role("alert")).to_contain_text("Expected a duration")
