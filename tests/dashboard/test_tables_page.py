"""The dashboard's Tables page, in Chromium."""

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import download, fact, fill, go_to, settle, start_afresh, upload
from tests.parts import wait_for
from tests.tables.samples import wine
from tsmon.tables import load_model
from tsmon_dashboard.uploads.reading import TITLE

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "![x](/trap) <img src=/trap>"
OVERLAPS = """chart => {
    const labels = [...chart.querySelectorAll(".annotation-text")];
    const boxes = labels.map(label => label.getBoundingClientRect());
    const reaches = (a, b) => a.left < b.right && a.top < b.bottom;
    const meet = (a, b) => reaches(a, b) && reaches(b, a);
    return boxes.flatMap(a => boxes.filter(b => a !== b && meet(a, b))).length;
}"""


def choose_job(page, job):
    page.get_by_test_id("stRadio").get_by_text(job, exact=True).click()
    expect(page.get_by_role("button", name="Download the report")).to_have_count(0)
    settle(page)


def run(page):
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_role("button", name="Download the report")).to_be_visible()
    settle(page)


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
    model = download(page, "Download the model")
    assert load_model(model).targets == ["grower"]
    assert "c45, by 10-fold cross-validation" in download(page, "Download the report").read_text()
    page.locator("input[type=file]").last.set_input_files(file)
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(2)
    settle(page)
    assert "predicted_grower" in pd.read_csv(download(page, "Download as CSV"))

    choose_job(page, "Compare")
    run(page)
    assert pd.read_csv(download(page, "Download as CSV")).method.iloc[-1] == "zero_r"

    page.emulate_media(color_scheme="dark")
    go_to(page, "Health")
    go_to(page, "Tables")
    expect(page.get_by_text("By 10-fold cross-validation")).to_be_visible()
    page.get_by_test_id("stRadio").get_by_text("Prepare").click()
    expect(page.get_by_test_id("stMultiSelect").first).to_contain_text("fill_median")
    page.get_by_test_id("stRadio").get_by_text("Predict").click()
    expect(page.get_by_text("Using wine.csv")).to_have_count(2)
    page.set_viewport_size({"width": 390, "height": 800})
    settle(page)
    count = page.locator(".chart:has(.heatmaplayer image) .textpoint text").first
    assert count.evaluate("text => Number(text.style.fill.match(/[0-9]+/)[0])") > 200  # light
    assert page.locator(".chart:has(.annotation)").evaluate(OVERLAPS) == 0

    page.reload()
    expect(page.get_by_text("Leaves: ")).to_be_visible()
    saved = {"name": "mine.tsmon", "mimeType": "application/zip", "buffer": model.read_bytes()}
    choose_job(page, "Saved model")
    page.locator("input[type=file]").nth(1).set_input_files(saved)
    predicted = pd.read_csv(download(page, "Download as CSV"))
    assert (predicted["predicted_grower"] == predicted["grower"]).mean() > 0.9

    start_afresh(page)
    page.locator("input[type=file]").set_input_files(saved)
    expect(page.get_by_text("mine.tsmon holds c45, which predicts grower")).to_be_visible()
    page.locator("input[type=file]").nth(1).set_input_files(file)
    assert "predicted_grower" in pd.read_csv(download(page, "Download as CSV"))


def test_results_say_what_they_leave_out(site, page):
    page.goto(f"{site.url}/tables?job=Predict")
    upload(page, ("kinds.csv", "x,kind\n" + "".join(f"{row},k{row // 10}\n" for row in range(190))))
    run(page)
    expect(page.get_by_text("of the commonest 7 of 19 classes")).to_be_visible()

    rows = "".join(f"{row + 1000 * (row % 2)},k{row % 2}\n" for row in range(40))
    upload(page, ("easy.csv", f"x,kind\n{rows}"))
    choose_job(page, "Compare")
    run(page)
    assert set(pd.read_csv(download(page, "Download as CSV")).verdict[:2]) == {"tied for best"}

    values = np.random.default_rng(0).normal(size=(6000, 2))
    values[1000:1240] *= 50
    upload(page, ("burst.csv", pd.DataFrame(values, columns=["a", "b"])))
    choose_job(page, "Outliers")
    fill(page, "Rows to flag, %", "4")
    settle(page)
    run(page)
    expect(page.get_by_text("of 5,760 drawn")).to_be_visible()
    assert page.locator(".scatterlayer .trace").nth(1).locator(".point").count() == 240

    choose_job(page, "Clusters")
    page.get_by_role("spinbutton", name="Clusters").fill("2")
    page.keyboard.press("Enter")
    settle(page)
    run(page)
    expect(page.get_by_text("Map of 1,500 of 6,000 rows, chosen at random")).to_be_visible()
    assert page.locator(".scatterlayer .point").count() == 1500


def test_reading_options_baskets_and_long_jobs(site, page):
    page.goto(f"{site.url}/tables")
    upload(page, ("prices.csv", "shop;price\n" + "a;1,250\nb;2,500\n" * 10))
    page.get_by_text(f"{TITLE}:").click()
    fill(page, "Encoding", "utf-16")
    expect(page.get_by_role("alert")).to_contain_text("prices.csv: ")
    assert page.get_by_role("alert").inner_text().startswith("prices.csv: ")
    fill(page, "Encoding", "")
    expect(fact(page, "rows")).to_have_text("20")

    upload(page, ("days.csv", "day,sales\n" + "01/02/2024,1\n03/04/2024,2\n" * 10))
    expect(page.get_by_text("“Date order”").first).to_be_visible()
    report = download(page, "Download the report").read_text()
    assert "“Date order”" in report and "--date-order" not in report

    upload(page, ("till.txt", "milk bread\nmilk bread jam\njam\ntea milk bread jam\n" * 30))
    expect(page.get_by_role("radio", name="Rules")).to_be_checked()

    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 6)), columns=[*"abcdef"])
    upload(page, ("noise.csv", noise.assign(kind=np.where(noise.pop("f") > 0, "up", "down"))))
    choose_job(page, "Predict")
    page.get_by_role("combobox", name="Test by").fill("Leave one out")
    page.keyboard.press("Enter")
    page.get_by_text("Draw a learning curve").click()  # so that it would take many minutes
    settle(page)
    server = psutil.Process(site.process.pid)
    for stop in (page.get_by_role("button", name="Cancel").click, page.close):
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.get_by_text("% done")).to_be_visible()
        stop()
        if not page.is_closed():
            expect(page.get_by_text("Cancelled.")).to_be_visible()
        wait_for(lambda: server.cpu_percent(0.5) < 3, "the job to stop")
