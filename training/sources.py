"""The labelled public series, dealt into folds so that near-twins stay together."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from training.example import Example

_COMPARED = 4000  # readings
_ALIKE = 0.8  # the correlation from which two series are twins


def _instants(column):
    times = pd.to_datetime(column, utc=True, format="ISO8601").dt.tz_localize(None)
    return times.to_numpy("datetime64[ns]").astype(np.int64)


def read_corpus(folder, source):
    """A folder with `series/NAME.csv[.gz]` and `labels.csv`."""
    labels = pd.read_csv(folder / "labels.csv", dtype={"series": str})
    for path in sorted((folder / "series").iterdir()):
        name, table = path.name.split(".csv")[0], pd.read_csv(path)
        times, own = (
            np.maximum.accumulate(_instants(table["timestamp"])),
            labels.query("series == @name"),
        )
        windows = np.c_[
            tuple(times.searchsorted(_instants(own[edge])) for edge in ("start", "end"))
        ]
        yield Example(
            source, name, times, table["value"].to_numpy(float), windows.clip(0, len(times) - 1)
        )


def read_archive(folder):
    """TSB-AD's series from the UCR anomaly archive. They have no times."""
    for name in pd.read_csv(folder / "published.csv").query("source == 'UCR'")["series"]:
        table = pd.read_csv(folder / "series" / f"{name}.csv.gz")
        edges = np.diff(np.r_[0, table["Label"], 0])
        windows = np.c_[np.flatnonzero(edges == 1), np.flatnonzero(edges == -1) - 1]
        values = table.iloc[:, 0].to_numpy(float)
        yield Example("ucr", name, np.arange(len(values)), values, windows, timed=False)


def public_examples(data, folds):
    corpora = {"nab": "nab", "kpi": "kpi", "kpi_later": "kpi", "wsd": "wsd"}
    examples = [e for folder, source in corpora.items() for e in read_corpus(data / folder, source)]
    for example in examples:
        if example.source == "nab":  # it labels nothing in its probationary period
            example.unjudged = [(0, min(int(0.15 * len(example.values)), 750))]
    examples += read_archive(data / "tsb_ad")
    groups = twins(examples)
    sources = sorted({example.source for example in examples})
    sizes = np.zeros((groups.max() + 1, len(sources)))
    for example, group in zip(examples, groups, strict=True):
        sizes[group, sources.index(example.source)] += 1 + len(example.windows)
    sizes, dealt = sizes / sizes.sum(axis=0), np.zeros((folds, len(sources)))
    for group in np.argsort(-sizes.sum(axis=1), kind="stable"):
        fold = (dealt @ sizes[group]).argmin()  # the one with least of this group's sources
        dealt[fold] += sizes[group]
        for member in np.flatnonzero(groups == group):
            examples[member].fold = fold
    return examples


def twins(examples):
    """A number for each series, which it shares with its other parts and with those like it.

    Series are alike if their quick movements correlate, or if their incidents mostly coincide.
    """
    linked = np.eye(len(examples), dtype=bool)
    movements = [_movements(example) for example in examples]
    onsets = [example.times[example.windows[:, 0]] for example in examples]
    for a, one in enumerate(examples):
        for b, other in enumerate(examples[:a]):
            shared = min(len(movements[a]), len(movements[b]))
            alike = abs(np.mean(movements[a][:shared] * movements[b][:shared])) > _ALIKE
            near = np.abs(onsets[a][:, None] - onsets[b]) <= 600e9
            together = one.timed and other.timed and near.sum() >= max(2, 0.5 * max(near.shape))
            linked[a, b] = one.name == other.name or alike or together
    return connected_components(linked, directed=False)[1]


def _movements(example):
    values = pd.Series(example.values[:_COMPARED]).ffill().bfill()
    moves = (
        values.rolling(9, min_periods=1).mean() - values.rolling(150, min_periods=1).mean()
    ).rank()
    return ((moves - moves.mean()) / (moves.std() or 1)).to_numpy()
