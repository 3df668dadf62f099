"""`python -m training.incidents DATA` chooses how stirs are weighed, on the servers of ASD and SMD.

It prints each server's figures under the choice that the other servers lead to, and the choice
that all of them lead to, which belongs in `Choices`. It takes a few minutes.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter

from tsmon.alerts.alert import nanoseconds
from tsmon.evaluate import Timeline, incident_score
from tsmon.incidents.collecting import collect
from tsmon.incidents.entities import Entities
from tsmon.incidents.grouping import Grouper
from tsmon.incidents.stirring import Choices
from tsmon.io import SeriesReader
from tsmon.monitors.build import build_ungrouped
from tsmon.monitors.settings import MonitorSettings

CORPORA = ("asd", "smd")
GRID = {
    "least": (15, 30, 45),
    "margin": (50, 75, 100, 125, 150),
    "hold": (1, 2),
}
_NAMED = 3


@dataclass
class Server:
    corpus: str
    name: str
    outcome: object
    labels: pd.DataFrame

    def counts(self, choices):
        """Caught, labelled, notified; and the sum and count of the shares rightly named."""
        grouper = Grouper("", Entities(None), choices=choices)
        listed, involved = grouper.group(self.outcome.alerts, self.outcome.stirs)
        found = collect({alert.id: alert for alert in listed}.values(), involved)
        since = self.labels["judged_from"].iloc[0]
        found = [
            one for one in found if one.severity != "info" and nanoseconds(one.raised) >= since
        ]
        raised = np.array([nanoseconds(one.raised) for one in found], np.int64)
        times = np.unique(self.outcome.points.batch.times)
        windows = self.labels[["start", "end"]].to_numpy()
        score, shares = incident_score([Timeline.place(times, windows, raised)]), []
        for label in self.labels.itertuples():
            inside = np.flatnonzero((raised >= label.start) & (raised <= label.end))
            if len(inside) and (metrics := label.metrics.split()):
                named = [name.rpartition("/")[2] for name in found[inside[0]].series[:_NAMED]]
                shares.append(len(set(named) & set(metrics)) / min(_NAMED, len(metrics)))
        return score.caught, score.incidents, score.alerts, sum(shares), len(shares)


def read_servers(data):
    for corpus in CORPORA:
        labels = pd.read_csv(data / corpus / "labels.csv").fillna({"metrics": ""})
        for column in ("start", "end", "judged_from"):
            labels[column] = labels[column].astype("datetime64[ns]").astype(np.int64)
        for name, own in labels.groupby("series"):
            batch = SeriesReader(data / corpus / "series" / f"{name}.csv.gz").read()
            yield Server(corpus, name, build_ungrouped(MonitorSettings()).process(batch), own)


def figures(counts):
    """F1 and the share named, of counts whose last two axes are servers and figures."""
    caught, labelled, notified, right, judged = np.moveaxis(counts.sum(axis=-2), -1, 0)
    return 2 * caught / (labelled + notified), right / np.maximum(judged, 1)


def choose(counts, corpora, used):
    """The place of the best choice. It is judged with its neighbours, as there are few labels."""
    f1 = sum(figures(counts[:, used & (corpora == corpus)])[0] for corpus in CORPORA)
    f1 = f1.reshape([len(values) for values in GRID.values()])
    return int(uniform_filter(f1, (3, 3, 1), mode="nearest").argmax())


def search(servers):
    """The choice that all the servers lead to, and each one's counts under the others' choice."""
    grid = [Choices(**dict(zip(GRID, row, strict=True))) for row in product(*GRID.values())]
    counts = np.array([[server.counts(choices) for server in servers] for choices in grid])
    corpora, places = np.array([server.corpus for server in servers]), np.arange(len(servers))
    left_out = np.array([counts[choose(counts, corpora, places != at), at] for at in places])
    return grid[choose(counts, corpora, places >= 0)], left_out


def main(data):
    servers = list(read_servers(data))
    best, left_out = search(servers)
    for server, (caught, labelled, notified, *_) in zip(servers, left_out, strict=True):
        print(f"{server.name}: {caught:.0f} of {labelled:.0f} caught, by {notified:.0f} incidents")
    corpora = np.array([server.corpus for server in servers])
    rows = {
        "Each server left out": left_out,
        f"Chosen on all, {best}": np.array([server.counts(best) for server in servers]),
        f"Shipped, {Choices()}": np.array([server.counts(Choices()) for server in servers]),
    }
    for title, own in rows.items():
        both = [(corpus, *figures(own[corpora == corpus])) for corpus in CORPORA]
        print(f"{title}:", "; ".join("{} F1 {:.3f}, named {:.3f}".format(*one) for one in both))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    main(parser.parse_args().data)
