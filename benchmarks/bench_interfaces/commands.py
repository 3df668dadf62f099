"""Jobs on the command line. They run in this process, so start-up is not counted."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from benchmarks.bench_interfaces.inputs import batch_of, frame_of, host_names, noise, storm
from tsmon.batch import MINUTE
from tsmon_cli.main import app


def command(*words):
    def work():
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    return work


def written(folder, values, step=MINUTE):
    table = frame_of(batch_of(values, host_names(values.shape[1]), step))
    table.to_parquet(path := folder / "readings.parquet")
    return path, table["timestamp"].iloc[len(table) - 35 * values.shape[1]]


def report(series, folder):
    path, _ = written(folder, storm(400, series))
    outputs = "--report", folder / "report.html", "--incidents", folder / "incidents.csv"
    yield command("replay", path, "--jobs", 1, *outputs)


def explain_file(series, folder):
    path, moment = written(folder, storm(400, series))
    yield command("explain", "host-0/metric-0", path, "--at", moment)


def explain_store(readings, folder):
    path, moment = written(folder, storm(readings, 1))
    command("replay", path, "--store", url := f"sqlite:///{folder}/store.db")()
    yield command("explain", "host-0/metric-0", "--store", url, "--at", moment)


def forecast(series, folder):
    values = noise(24 * 30, series) + 10 * np.sin(np.arange(24 * 30) * np.pi / 12)[:, None]
    path, _ = written(folder, values, 60 * MINUTE)
    outputs = "--output", folder / "forecast.csv", "--plot", folder / "forecast.html"
    yield command("series", "forecast", path, "--steps", 24, *outputs)


def logger_export(rows, columns, folder):
    """A preamble, a row of units, the date and the time apart, and decimal commas."""
    times = pd.date_range("2026-01-01", periods=rows, freq="min")
    table = pd.DataFrame(noise(rows, columns))
    table.index = pd.MultiIndex.from_arrays([times.strftime("%d.%m.%Y"), times.strftime("%H:%M")])
    names = ";".join(f"Channel {number}" for number in range(columns))
    head = f"Logger;L-200\nSerial;4711\n\nDate;Time;{names}\n;{';kW' * columns}\n"
    (path := folder / "export.csv").write_text(
        head + table.to_csv(sep=";", decimal=",", header=False)
    )
    return command("replay", path, "--jobs", 1, "--preset", "light")


def wide_export(columns, folder):
    yield logger_export(200, columns, folder)


def long_export(rows, folder):
    yield logger_export(rows, 5, folder)


def many_keys(columns, folder):
    """Each text column could be the key, and one is."""
    table, random = frame_of(batch_of(noise(200, 10), host_names(10))), np.random.default_rng(0)
    tags = {f"tag {n}": random.choice(list("abcdefgh"), len(table)) for n in range(columns)}
    table = pd.concat([pd.DataFrame(tags), table.rename(columns={"series": "what"})], axis=1)
    table.to_csv(path := folder / "export.csv", index=False)
    yield command("replay", path, "--jobs", 1, "--preset", "light")


JOBS = [
    ("`tsmon replay --report`: a storm on {} series", report, 100),
    ("`tsmon explain`: a file of {} series", explain_file, 100),
    ("`tsmon explain`: a stored series of {} readings", explain_store, 30_000),
    ("`tsmon series forecast --plot`: {} series", forecast, 10),
    ("`tsmon replay`: a logger's export of {} columns", wide_export, 100),
    ("`tsmon replay`: a logger's export of {} rows", long_export, 10_000),
    ("`tsmon replay`: finding the key among {} text columns", many_keys, 20),
]
