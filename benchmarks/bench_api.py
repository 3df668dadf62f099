"""How long the API's calls take, over HTTP, on a store like that of the dashboard's benchmark."""

import tempfile
import time
from functools import partial
from unittest import mock

from benchmarks import bench_dashboard
from benchmarks.timing import Figure, best_time
from tests.streams.api.serving import serving

SERIES = "site-42/sensor-7"
SIZES = {"POINTS": 10_000_000, "ALERTS": 50_000}


def calls(api):
    def get(path, **query):
        return partial(api.read, path, **query)

    for path in ("incidents", "alerts"):
        middle = api.read(path, limit=1, until="80m")["next"]
        yield f"100 {path}", get(path)
        yield f"100 {path}, from the middle of the list", get(path, cursor=middle)
        yield f"1,000 {path}", get(path, limit=1000)
        yield f"100 open {path}", get(path, state="open")
        yield f"One series' {path}", get(path, series=SERIES)
        yield f"Searching all {path} for a word that none has", get(path, text="nowhere")
    yield "1,000 series", get("series", limit=1000)
    yield "1,000 points", get("points", series=SERIES)
    yield "The last hour's points", get("points", series=SERIES, since="1h")
    last = api.read("series", text=SERIES)["items"][0]["last_time"]
    yield "Explaining a series' last reading", get("explain", series=SERIES, at=last)
    alert = api.read("alerts")["items"][0]["id"]
    yield "Acknowledging an alert", partial(api.act, f"alerts/{alert}/acknowledge")
    wide = api.read(f"incidents/{0:016x}")
    path, name = f"incidents/{wide['id']}", f"incident of {wide['alerts']:,} alerts"
    yield f"An {name}", get(path)
    yield f"A verdict on an {name}", partial(api.act, f"{path}/verdict", verdict=True)


def measure(url):
    with serving(url) as api:
        for job, call in calls(api):
            yield Figure(job, f"{1000 * best_time(call, clock=time.process_time)[0]:,.0f} ms")


def figures(data):
    with tempfile.TemporaryDirectory(prefix="tsmon-bench-") as folder:
        url = f"sqlite:///{folder}/large.db"
        with mock.patch.multiple(bench_dashboard, **SIZES):
            bench_dashboard.fill(url)
        yield from measure(url)
