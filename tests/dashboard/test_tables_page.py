"""The dashboard's Tables page, in Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import settle
from tests.tables.samples import wine
from tsmon.tables import load_model

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "![x](/trap) <img src=/trap>"


def choose_job(page, job):
    page.get_by_test_id("stRadio").get_by_text(job, exact=True).click()
    expect(page.get_by_role("button", name="Download the report")).to_have_count(0)
    settle(page)


def run(page):
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("button", name="Download the report")).to_be_visible()
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).last.click()
    return started.value.path()


def test_an_upload_is_profiled_prepared_predicted_and_compared(site, page, tmp_path):
    file = tmp_path / "wine.csv"
    wine().rename(columns={"flavanoids": MARKUP}).replace("one", MARKUP).to_csv(file, index=False)
    page.goto(f"{site.url.rstrip('/')}/tables")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("missing cells")).to_be_visible()
    settle(page)

    choose_job(page, "Prepare")
    page.get_by_role("combobox", name="Steps of preparation").fill("fill_median")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    settle(page)
    run(page)
    assert not pd.read_csv(download(page, "Download as CSV")).isna().any(axis=None)

    choose_job(page, "Predict")
    run(page)
    expect(page.get_by_text("Leaves: ")).to_be_visible()
    assert load_model(download(page, "Download the model")).targets == ["grower"]
    assert "c45, by 10-fold cross-validation" in download(page, "Download the report").read_text()
    page.locator("input[type=file]").last.set_input_files(file)
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(2)
    settle(page)
    assert "predicted_grower" in pd.read_csv(download(page, "Download as CSV"))

    choose_job(page, "Compare")
    run(page)
    assert pd.read_csv(download(page, "Download as CSV")).method.iloc[-1] == "zero_r"
