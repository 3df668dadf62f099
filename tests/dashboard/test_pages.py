"""What a newcomer sees before there is any data, and what a broken store shows."""

import sqlite3
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from plotly.offline import get_plotlyjs

from tests.dashboard.browser import Server, go_to
from tsmon_dashboard.web.plotly_script import quick_to_start
from tsmon_streams.store import open_store

pytestmark = pytest.mark.xdist_group("browser")

ADVICE = {
    "Incidents": "No incidents yet",
    "Alerts": "No alerts yet",
    "Series": "No series yet",
    "Shapes and fleets": "Give a monitor a [monitors.fleet] table",
    "Replay": "Upload an export",
    "Health": "Give a monitor a source",
    "Overview": "To watch a live stream, start: tsmon run CONFIG",
}


def test_pages_say_what_to_do_next_and_never_show_a_traceback(page, tmp_path):
    with Server(tmp_path, "dashboard", may_fail=True) as server:
        page.goto(server.url)
        expect(page.get_by_text("There is no store at tsmon.db")).to_be_visible()
        assert not (tmp_path / "tsmon.db").exists()

        open_store(str(tmp_path / "tsmon.db")).close()
        expect(page.get_by_text("No readings have arrived yet")).to_be_visible()
        for title, advice in ADVICE.items():
            go_to(page, title)
            expect(page.get_by_text(advice)).to_be_visible()
        page.goto(f"{server.url}/alert?id=%00gone")
        expect(page.get_by_text("There is no such alert")).to_be_visible()
        page.goto(f"{server.url}/incident?id=%00gone")
        expect(page.get_by_text("There is no such incident")).to_be_visible()
        assert "Traceback" not in server.output

        with closing(sqlite3.connect(tmp_path / "tsmon.db", isolation_level=None)) as damaged:
            damaged.execute(
                "INSERT INTO partitions (monitor, partition, epoch, step, checkpoint, positions, "
                "feedback, updated, caught_up, counts) VALUES ('m', 0, 0, 0, 0, '{', 0, 0, 0, '{')"
            )
        page.get_by_test_id("stTopNavLink").filter(has_text="Health").last.click()
        expect(page.get_by_role("alert")).to_contain_text("This page could not be drawn")
        assert "JSONDecodeError" in server.output
        assert "JSONDecodeError" not in page.content()


def test_the_installed_plotly_is_built_as_its_quicker_start_expects():
    script = quick_to_start(get_plotlyjs())
    assert script.count(".deferred=[") == 1
    assert script.rstrip().endswith("})));")
    assert quick_to_start("var Plotly = {};") == "var Plotly = {};"


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("other.test", 403)])
def test_the_guard_stands_before_the_real_server(site, host, status):
    with closing(HTTPConnection(urlsplit(site.url).netloc, timeout=60)) as connection:
        connection.request("GET", "/", headers={"Host": host})
        response = connection.getresponse()
    assert response.status == status
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
