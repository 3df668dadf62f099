"""Public labelled series, judged as their benchmarks judge them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import tsmon
from tsmon.evaluate import Timeline, incident_score, nab_score, vus_pr


class Judgement(NamedTuple):
    score: float
    f1: float


def _instants(column):
    return pd.to_datetime(column, format="ISO8601").to_numpy("datetime64[ns]")


class Corpus:
    """A folder with `series/NAME.csv[.gz]` and `labels.csv`."""

    def __init__(self, folder):
        self.paths = sorted((folder / "series").iterdir())
        self.times = {
            path.name.split(".csv")[0]: _instants(pd.read_csv(path)["timestamp"])
            for path in self.paths
        }
        self.labels = pd.read_csv(folder / "labels.csv")

    def judge(self, settings=None):
        alerts = tsmon.replay(self.paths, settings).alerts
        alerts = alerts[alerts["kind"] != "silent"]  # no label marks a gap
        lines = []
        for name, times in self.times.items():
            labels = self.labels[self.labels["series"] == name]
            windows = np.stack([_instants(labels[edge]) for edge in ("start", "end")], axis=1)
            raised = alerts.loc[alerts["series"] == name, "raised"].to_numpy("datetime64[ns]")
            lines.append(Timeline.place(times, windows, raised))
        return Judgement(nab_score(lines), incident_score(lines).f1)


def mean_vus(folder, hindsight):
    areas = []
    for row in pd.read_csv(folder / "published.csv").itertuples():
        table = pd.read_csv(folder / "series" / f"{row.series}.csv.gz")
        scores = np.nan_to_num(tsmon.score(table.iloc[:, 0], hindsight=hindsight))
        areas.append(vus_pr(table["Label"], scores, row.vus_buffer))
    return np.mean(areas)
