"""Upload and tune."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import tsmon
from tests.dashboard.browser import (
    choose,
    click,
    download,
    fact,
    fill,
    go_to,
    settle,
    start_afresh,
    upload,
)
from tests.dashboard.stores import HOSTILE
from tsmon_dashboard.uploads.reading import TITLE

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
    assert set(page.locator(".st-key-replayed-alerts td.name").all_inner_texts()) <= set(HOSTILE)
    notifying = [one for one in tsmon.replay(file).incidents if one.severity != "info"]
    expect(fact(page, "Incidents that notify")).to_have_text(str(len(notifying)))
    expect(page.locator("tbody tr").first).to_contain_text(notifying[0].summary)
    assert page.locator("h3.heading").text_content().rpartition(":")[0] in HOSTILE

    page.get_by_role("slider").press("End")
    expect(fact(page, "Alerts")).to_have_text(f"{counts[1.0]:,}")
    expect(fact(page, "Change in alerts")).to_have_text(
        f"{counts[1.0] - counts[0.5]:,} more since 0.5"
    )

    go_to(page, "Health")
    go_to(page, "Replay")
    expect(fact(page, "Alerts")).to_have_text(f"{counts[1.0]:,}")
    page.get_by_text(f"{TITLE}:").click()
    fill(page, "Time format", "nonsense")
    expect(page.get_by_role("alert")).to_contain_text("“Time format” must be a pattern")
    fill(page, "Time format", "%Y-%m-%d %H:%M:%S")
    expect(fact(page, "Alerts")).to_have_text(f"{counts[1.0]:,}")
    settle(page)

    page.get_by_role("button", name="Find the sensitivity").click()
    expect(page.locator(".notice").first).to_contain_text("the budget of 1")
    expect(fact(page, "Change in alerts")).to_contain_text("fewer since 1")
    settle(page)
    replayed = tsmon.replay(file, download(page, "Download the settings"))
    assert fact(page, "Alerts").inner_text() == f"{len(replayed.alerts):,}"
    page.get_by_role("slider").press("End")
    expect(page.get_by_text("the budget of 1")).to_have_count(0)

    settle(page)
    page.reload()
    expect(page.get_by_text("Read with your settings for: Time format.")).to_be_visible()
    expect(fact(page, "Alerts")).to_have_text(f"{counts[1.0]:,}")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_text("Upload an export")).to_be_visible()


def test_awkward_files_are_read_through_the_form(page, site, tmp_path):
    days = "".join(f"02/01/2024 {hour:02}:00;{hour},5\n" for hour in range(12))
    page.goto(f"{site.url}/replay")
    upload(page, ("pump.csv", f"when;value\n{days}"), ("pump.csv", f"when;value\n{days}"))
    expect(page.get_by_text("later ones are read as pump (2).csv")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("give “Date order” dmy or mdy\nOpen")
    page.get_by_text(f"{TITLE}:").click()
    page.get_by_text("No time column").click()
    page.get_by_text("No series column").click()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("24 readings in 2 series.")).to_be_visible()
    expect(page.get_by_text("Nothing could be judged")).to_be_visible()

    start_afresh(page)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet, rows in {"January": 30, "February": 20}.items():
            times = pd.date_range("2024-01-01", periods=rows, freq="h")
            readings = pd.DataFrame({"when": times, "load": np.arange(rows) / 7})
            readings.to_excel(book, sheet_name=sheet, index=False)
    page.locator("input[type=file]").set_input_files(tmp_path / "book.xlsx")
    expect(page.get_by_text("choose with “Sheet”")).to_be_visible()
    click(page, "Run")
    report = download(page, "Download a report").read_text()
    assert "choose with “Sheet”" in report and "--sheet" not in report
    page.get_by_text(f"{TITLE}:").click()
    fill(page, "Sheet", "February")
    expect(page.get_by_text("20 readings in 1 series")).to_be_visible()

    start_afresh(page)
    hours = "".join(f"02/01/2024 {hour:02}:00|{hour + 1},250\n" for hour in range(12))
    upload(page, ("log.txt", f"line|4\nwhen|load\n{hours}"))
    page.get_by_text(f"{TITLE}:").click()
    for label, text in {"Separator": "|", "Header line": "2"}.items():
        fill(page, label, text)
        settle(page)
    for label, option in {"Date order": "day first", "Decimal mark": "Comma"}.items():
        choose(page, page.get_by_role("combobox", name=label), option)
        settle(page)
    click(page, "Run")
    expect(page.get_by_text("12 readings in 1 series, from 2024-01-02")).to_be_visible()
    settle(page)
    assert page.locator(".chart").evaluate("chart => chart._fullData[0].y[0]") == 1.25

    start_afresh(page)
    upload(page, ("till.csv", "milk,bread\nmilk,bread,jam\njam\ntea,milk,bread,jam\n" * 30))
    page.get_by_role("button", name="Find its rules").click()
    page.locator(".st-key-run-Rules button").click()
    expect(fact(page, "Baskets")).to_have_text("120")


def test_a_bad_file_gets_a_message_and_the_example_runs(page, site, tmp_path):
    (tmp_path / "words.csv").write_text("name,colour\nsky,blue\ngrass,green\n")
    page.goto(f"{site.url}/replay")
    page.locator("input[type=file]").set_input_files(tmp_path / "words.csv")
    expect(page.get_by_role("alert")).to_contain_text("words.csv")

    start_afresh(page)
    page.get_by_role("button", name="Try an example file").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("td.name").first).to_be_visible()
