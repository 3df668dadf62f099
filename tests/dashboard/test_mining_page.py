"""The Tables page's mining jobs, and their reports, in a browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import download, settle, upload
from tests.tables.mining import samples
from tsmon.tables import load_model

pytestmark = pytest.mark.xdist_group("browser")

TRAP = '<img src="/trap.png"> ![x](/trap.png)'


def run(page, job, expected):
    page.get_by_test_id("stRadio").first.get_by_text(job, exact=True).click()
    # Each job's button has its own key, so this cannot press the one that is going away.
    page.locator(f"[class*='st-key-run-{job}'] button").click()
    expect(page.get_by_text(expected).filter(visible=True).first).to_be_visible(timeout=120_000)
    settle(page)
    assert not page.locator(".notice.problem").count()


def test_every_job_runs_and_keeps_text_as_text(page, site):
    page.goto(f"{site.url.rstrip('/')}/tables")
    upload(page, ("plant.csv", samples.plant(TRAP)))
    run(page, "Clusters", "Against class")
    clustered = pd.read_csv(download(page, "Download as CSV")).drop(index=5)
    assert clustered.groupby("class")["cluster"].unique().map(len).tolist() == [1, 1]
    assert clustered["cluster"].nunique() == 2
    assert load_model(download(page, "Download the model")).recipe["task"] == "cluster"
    assert "Against class" in download(page, "Download the report").read_text()
    run(page, "Outliers", "Which columns make them odd")
    expect(page.locator(".xtick").get_by_text(TRAP)).to_be_visible()
    flags = pd.read_csv(download(page, "Download as CSV"))["outlier"]
    assert flags.to_numpy().nonzero()[0].tolist() == [5]
    assert load_model(download(page, "Download the model")).recipe["task"] == "outliers"
    report = download(page, "Download the report").read_text()
    assert "Which columns make them odd" in report and TRAP not in report
    run(page, "Itemsets", "The most frequent")
    run(page, "Rules", "Support, confidence and lift")
    upload(page, ("steps.txt", "a b c\na c\nc a\n"))
    run(page, "Sequences", "a → c")
    upload(page, ("alerts.csv", samples.alerts()))
    run(page, "Episodes", "What follows what")
    upload(page, ("graphs.txt", samples.GRAPHS))
    run(page, "Graphs", "in 2 graphs")
    upload(page, ("ratings.csv", samples.ratings()))
    run(page, "Recommend", "Read users in 'userId'")
