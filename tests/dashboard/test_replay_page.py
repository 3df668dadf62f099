"""Upload and tune."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import tsmon
from tests.dashboard.browser import fact, settle
from tests.dashboard.stores import HOSTILE

pytestmark = pytest.mark.xdist_group("browser")


def export(path):
    """Spikes of every size from slight to blatant, so that the sensitivity matters."""
    values = np.random.default_rng(0).normal(50, 1, (6000, len(HOSTILE)))
    values[500::250] += np.geomspace(3, 30, 22)[:, None]
    table = pd.DataFrame(values.round(2), columns=HOSTILE)
    table.insert(0, "when", pd.date_range("2024-01-01", periods=len(table), freq="2min"))
    table.to_csv(path, index=False)
    return path


def test_upload_tune_and_download(page, site, tmp_path):
    file = export(tmp_path / "[a](trap) <b>.csv")
    counts = {level: len(tsmon.replay(file, {"sensitivity": level}).alerts) for level in (0.5, 1.0)}
    assert 0 < counts[0.5] < counts[1.0]

    page.goto(f"{site.url}/replay")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text(f"Read {file.stem}")).to_contain_text("when")
    page.get_by_role("button", name="Run").click()
    expect(fact(page, "Alerts")).to_have_text(f"{counts[0.5]:,}")
    settle(page)
    assert set(page.locator("td.name").all_inner_texts()) <= set(HOSTILE)
    assert page.locator(".gtitle").text_content().rpartition(":")[0] in HOSTILE

    page.get_by_role("slider").press("End")
    expect(fact(page, "Alerts")).to_have_text(f"{counts[1.0]:,}")
    expect(fact(page, "Change")).to_have_text(f"{counts[1.0] - counts[0.5]:,} more since 0.5")

    page.get_by_role("button", name="Find the sensitivity").click()
    expect(page.locator(".notice").first).to_contain_text("the budget of 1")
    expect(fact(page, "Change")).to_contain_text("fewer since 1")
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the settings").click()
    replayed = tsmon.replay(file, download.value.path())
    assert fact(page, "Alerts").inner_text() == f"{len(replayed.alerts):,}"


def test_a_bad_file_gets_a_message_and_the_example_runs(page, site, tmp_path):
    (tmp_path / "words.csv").write_text("name,colour\nsky,blue\ngrass,green\n")
    page.goto(f"{site.url}/replay")
    page.locator("input[type=file]").set_input_files(tmp_path / "words.csv")
    expect(page.get_by_role("alert")).to_contain_text("words.csv")

    page.reload()
    page.get_by_role("button", name="Try an example file").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("td.name").first).to_be_visible()
