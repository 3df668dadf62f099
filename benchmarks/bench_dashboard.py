"""How long each page takes to draw in Chromium, on a large store that a worker is writing to."""

import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import Figure
from tests.dashboard.browser import Server, chromium, settle, watched_page
from tests.parts import wait_for
from tests.streams.running import running, settings_for
from tsmon.alerts.alert import Alert, instant
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Points
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import open_store, schema
from tsmon_streams.store.alerts import save_alerts
from tsmon_streams.store.blocks import PointBlock
from tsmon_streams.store.compaction import Appender

SERIES, ALERTS, POINTS = 10_000, 100_000, 50_000_000
STEP = 10 * SECOND
NAMES = [f"site-{index // 100}/sensor-{index % 100}" for index in range(SERIES)]
LEAD = 96  # readings of an alert's window that precede its onset
VISITS = 3


def readings(times, random):
    """Every series at each of these times."""
    codes = np.tile(np.arange(SERIES), len(times))
    times = np.repeat(times, SERIES)
    expected = 50 + 10 * np.sin(times / (600 * SECOND) * (1 + codes % 4) + codes % 7)
    values = expected + random.normal(size=len(codes))
    return Batch(NAMES, codes, times, values[:, None]), expected


def made_alerts(numbers, first, last, random):
    for number in numbers:
        raised = first + (last - first) * number // ALERTS
        window = 50 + random.normal(size=int(random.integers(120, 257)))
        lasting = np.arange(len(window) - LEAD)
        kind, fault = [
            ("spike", 20 * np.exp(-lasting / 5)),
            ("drop", -20.0 * (lasting < 12)),
            ("trend", lasting / 5),
            ("rhythm", 8 * np.sin(lasting)),
        ][number % 4]
        window[LEAD:] += fault
        yield Alert(
            id=f"{number:016x}",
            monitor="plant",
            series=NAMES[random.integers(SERIES)],
            kind=kind,
            severity="critical" if number % 5 == 0 else "warning",
            start=instant(raised - 3 * STEP),
            raised=instant(raised),
            end=None if number > ALERTS - 500 else instant(raised + 10 * STEP),
            score=2.0,
            detector="forecast",
            summary=f"Rose to {window.max():.1f}, where 46 to 54 was expected.",
            parts={"forecast": 2.0, "distance": 1.1, "density": 0.4},
            window=tuple(window),
            window_onset=LEAD,
        )


def fill(url):
    """Written as the worker writes: in arrival order, and compacted as it goes."""
    random = np.random.default_rng(0)
    times = time.time_ns() // STEP * STEP - STEP * np.arange(POINTS // SERIES, 0, -1)
    first, last = int(times[0]), int(times[-1])
    with open_store(url) as store, store.write() as connection:
        appender = Appender(connection, "plant", schema.WHOLE)
        for some in np.array_split(times, len(times) // 5):
            batch, expected = readings(some, random)
            scores, fates = np.zeros(len(batch)), np.zeros(len(batch), np.uint8)
            points = Points(batch, scores, expected - 4, expected + 4, fates)
            appender.append(connection, PointBlock.of(points))
        for numbers in np.array_split(np.arange(ALERTS), 20):
            save_alerts(store, connection, made_alerts(numbers.tolist(), first, last, random))
        row = {"monitor": "plant", "partition": schema.WHOLE, "learning": False, "silent": False}
        row |= {"points": len(times), "last_time": last}
        connection.execute(schema.series.insert(), [row | {"name": name} for name in NAMES])


@contextmanager
def writing_worker(url):
    """The real worker, given a new reading of every series each second."""
    source, stop = MemorySource(), threading.Event()
    random = np.random.default_rng(1)

    def feed():
        while not stop.wait(1):
            source.put(readings(np.array([time.time_ns()]), random)[0], timeout=60)

    with running(settings_for(url), source), ThreadPoolExecutor(1) as thread:
        thread.submit(feed)
        try:
            yield
        finally:
            stop.set()


def steps(page, address):
    """Each job, with the click that starts it and something that only its result shows."""

    def tab(title):
        return page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click

    def search():
        page.get_by_label("Search", exact=True).fill("site-42/ rose")
        page.keyboard.press("Enter")

    visit = partial(page.goto, address)
    yield "Overview, on a first visit with an empty cache", visit, "text=not yet reviewed"
    yield "Overview, by loading its address again", visit, "text=not yet reviewed"
    yield "Incidents", tab("Incidents"), "text=Mark false alarm"
    yield "Incidents, searching the text of all", search, "tbody tr:last-child >> text=site-42/"
    yield "One incident", page.locator("tbody a").first.click, "text=Who was told"
    yield "Alerts", tab("Alerts"), "[aria-label='Select all']"
    yield "Alerts, searching the text of all", search, "tbody tr:last-child >> text=site-42/"
    yield "One alert", page.locator("tbody a").first.click, "text=What else fired"
    yield "Series", tab("Series"), "text=Dragging over the chart"
    yield "Shapes and fleets", tab("Shapes"), "text=No fleet is"
    yield "Replay", tab("Replay"), "text=Upload an export"
    yield (
        "Tables",
        tab("Tables"),
        "[data-testid=stFileUploader]:not(:has-text('Files of readings'))",
    )
    yield "Health", tab("Health"), "text=Undelivered notifications"
    yield "Overview, from the menu", tab("Overview"), "text=not yet reviewed"


def cpu_times():
    """Of the dashboard, the browser and its driver, by process. The worker is in this one."""
    used = {}
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used[child.pid] = sum(child.cpu_times()[:2])
    return used


def timed(page, action, sign):
    """Seconds by the clock, and of CPU time."""
    before, started = cpu_times(), time.perf_counter()
    action()
    page.locator(sign).first.wait_for()
    settle(page)
    elapsed = time.perf_counter() - started
    return elapsed, sum(used - before.get(pid, 0) for pid, used in cpu_times().items())


def measure(folder, url):
    seconds = {}
    with writing_worker(url), Server(folder, "dashboard", "--store", url) as server:
        address, process = server.url, psutil.Process(server.process.pid)
        wait_for(lambda: process.cpu_percent(2) < 3, "the dashboard to warm up", 300)
        with chromium() as browser:
            for _ in range(VISITS):
                with watched_page(browser) as page:  # with an empty cache
                    for job, action, sign in steps(page, address):
                        seconds.setdefault(job, []).append(timed(page, action, sign))
    for job, runs in seconds.items():
        wall, cpu = zip(*runs, strict=True)
        others = f"slowest {max(wall):.2f} s, CPU {statistics.median(cpu):.2f} s"
        yield Figure(job, f"{statistics.median(wall):.2f} s ({others})")


def figures(data):
    with tempfile.TemporaryDirectory(prefix="tsmon-bench-") as folder:
        url = f"sqlite:///{folder}/large.db"
        fill(url)
        yield from measure(Path(folder), url)
