"""docs/first-hour.md does what it says, from the export to the acknowledged page."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import chromium, watched_page
from tests.manual.reader import Reader, sections, shows
from tests.parts import program


def test_the_first_hour(tmp_path):
    program("curl")
    steps = sections("first-hour.md")
    del steps["Install"]  # tests/test_wheel.py installs it
    with chromium() as browser, Reader(tmp_path) as reader:
        outputs = {}
        for heading, blocks in steps.items():
            reader.follow(blocks)
            outputs[heading] = reader.output

        assert "pump-1" in (tmp_path / "report.html").read_text()
        (monitor,) = tomllib.loads((tmp_path / "tsmon.toml").read_text())["monitors"]
        assert f"sensitivity = {monitor['sensitivity']}\n" in outputs["Label and tune"]

        with watched_page(browser) as page:
            page.goto(f"http://127.0.0.1:{reader.port(8501)}")
            page.get_by_text("2 series moved").first.click()
            expect(page.get_by_role("button", name="Mark real")).to_be_visible()
            expect(page.get_by_role("button", name="Mark false alarm")).to_be_visible()
            page.get_by_role("button", name="Acknowledge").click()
            expect(page.get_by_text("Open, acknowledged").first).to_be_visible()


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("2 alerts, score  1.25", True),
        ("2 alerts...\nDone", True),
        ("3 alerts", False),
        ("Done...2 alerts", False),
    ],
)
def test_shown_output_is_held_against_the_real(shown, expected):
    assert shows("2 alerts, score 1.31   \nDone.", shown) == expected
