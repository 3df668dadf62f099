"""Payments, machines, modes and named shapes: how right they are, and how fast."""

import time
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from msgspec.structs import replace
from sklearn.metrics import average_precision_score

import tsmon
from benchmarks.shaped_faults import ShapedFaults
from benchmarks.timing import Figure, best_time
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import ShapeName
from tsmon.monitors.build import build_processor
from tsmon.monitors.transactions.learning import Learner
from tsmon.series import NearestNeighborClassifier
from tsmon.settings import load_settings
from tsmon.simulate.fleet import Fleet
from tsmon.simulate.payments import Payments
from tsmon.simulate.shapes import SHAPES
from tsmon.simulate.turbine import Turbine

CONFIG = Path(__file__).parent.parent / "config"


def processor_of(settings):
    return build_processor(load_settings(settings).monitors[0])


def skab_result(data):
    """Pooled F1 and the share of false alarms, over the rows after each run's first 400."""
    flags, truths = [], []
    for path in sorted((data / "skab").glob("[ov]*/*.csv")):
        run = pd.read_csv(path, sep=";", parse_dates=["datetime"]).iloc[400:]
        times, flagged = run["datetime"].dt.tz_localize("UTC"), np.zeros(len(run), bool)
        for alert in tsmon.replay(path, CONFIG / "machine.toml").alerts.itertuples():
            flagged |= (times >= alert.raised) & ~(times > alert.end)
        flags.append(flagged)
        truths.append(run["anomaly"] > 0)
    flagged, true = np.concatenate(flags), np.concatenate(truths)
    return 2 * (flagged & true).sum() / (flagged.sum() + true.sum()), flagged[~true].mean()


def ucr_split(data, name):
    """The training file, its series and classes, and the test series."""
    paths = [data / "ucr_classification" / name / f"{name}_{s}.tsv.gz" for s in ("TRAIN", "TEST")]
    train, test = map(np.loadtxt, paths)
    return paths[0], train[:, 1:], [f"{label:g}" for label in train[:, 0]], test[:, 1:]


def streamed_classes(examples, test, **table):
    """The modes of series that are laid end to end as one stream."""
    modes = {"examples": str(examples), "hop": test.shape[1], "unknown_beyond": np.inf} | table
    processor, steps, classes = processor_of({"modes": modes}), np.arange(test.size), []
    stream = Batch(["x"], steps * 0, steps * SECOND, test.reshape(-1, 1))
    for start in range(0, len(stream), 10_000):
        batch = processor.process(stream.take(slice(start, start + 10_000))).points.batch
        classes += [
            batch.names[code].removeprefix("x/mode=") for code in batch.codes[batch.codes > 0]
        ]
    return classes


def shaped_alerts(seed, episodes, names=()):
    """Each simulated fault, with the first alert that was raised during it, or None."""
    stream, end = ShapedFaults(0, seed), episodes * ShapedFaults.episode_steps * SECOND
    processor = processor_of(stream.settings)
    for name in names:
        processor.tell(name)
    alerts = {alert.id: alert for alert in processor.process(stream.batch(0, end)).alerts}

    def alert_of(fault):
        own = (alert for alert in alerts.values() if alert.series == fault.series)
        return next((a for a in own if fault.start <= nanoseconds(a.raised) <= fault.end), None)

    return [(fault, alert_of(fault)) for fault in stream.faults(0, end)]


def naming_result(seed, episodes, left_out=tuple(SHAPES)):
    """The shares of later faults that get the right name, and of a sixth shape that get none.

    The first alert of each shape is the one named. A fault with no alert counts as wrongly named.
    """
    examples = {}
    for fault, alert in shaped_alerts(seed, episodes):
        if alert:
            examples.setdefault(fault.kind, alert)
    now = max(nanoseconds(alert.end) for alert in examples.values())
    right, unnamed = [], []
    for sixth in left_out:
        names = [ShapeName(now, kind, alert) for kind, alert in examples.items() if kind != sixth]
        for fault, alert in shaped_alerts(seed, episodes, names):
            if fault.start > now and fault.kind != sixth:
                right.append(bool(alert) and alert.shape == fault.kind)
            elif fault.start > now and alert:
                unnamed.append(alert.shape is None)
    return np.mean(right), np.mean(unnamed)


def card_payments(data):
    table = pd.read_csv(data / "cards" / "transactions.csv.gz", parse_dates=["TX_DATETIME"])
    frauds = pd.read_csv(data / "cards" / "frauds.csv")["TRANSACTION_ID"]
    return table.assign(fraud=table["TRANSACTION_ID"].isin(frauds))


def card_precision(table, scores):
    """The handbook's test week, less the cards whose fraud had been reported by then."""
    day = table["TX_DATETIME"].dt.normalize()
    first = day[table["fraud"] & (day >= "2018-07-25")].groupby(table["CUSTOMER_ID"]).min()
    reported = table["CUSTOMER_ID"].map(first) + pd.Timedelta(days=8) <= day
    tested = table[day.between("2018-08-08", "2018-08-14") & ~reported]
    by_id = scores.set_index("event_id")["score"]
    return average_precision_score(tested["fraud"], by_id.loc[tested["TRANSACTION_ID"]])


def without_labels(table):
    """The scores of the test week, after the 60 days that the features look back on."""
    settings = load_settings(CONFIG / "cards.toml")
    monitors = (replace(settings.monitors[0], labels=None),)
    recent = table[table["TX_DATETIME"].between("2018-06-09", "2018-08-15")]
    return tsmon.replay(recent.drop(columns="fraud"), replace(settings, monitors=monitors)).scores


def river_payment_rate(table):
    """Four of the nine features, and a tree that only predicts."""
    from river import feature_extraction, stats, tree, utils

    def rolling(key, statistic, days):
        window = utils.TimeRolling(statistic, timedelta(days=days))
        return feature_extraction.Agg("TX_AMOUNT", key, window)

    features = [
        rolling("CUSTOMER_ID", stats.Mean(), 1),
        rolling("CUSTOMER_ID", stats.Mean(), 7),
        rolling("CUSTOMER_ID", stats.Var(), 60),
        rolling("TERMINAL_ID", stats.Sum(), 7),
    ]
    model, events = tree.HoeffdingTreeClassifier(), table[:30_000].to_dict("records")
    times = table["TX_DATETIME"][:30_000].to_numpy("datetime64[us]").tolist()
    started = time.process_time()
    for number, (event, moment) in enumerate(zip(events, times, strict=True)):
        row = {}
        for feature in features:
            feature.learn_one(event, t=moment)
            row |= feature.transform_one(event)
        model.predict_proba_one(row)
        if number < 100:
            model.learn_one(row, number % 2)
    return len(events) / (time.process_time() - started)


def payment_figures(data):
    table, fit, training = card_payments(data), Learner.refit, []

    def timed_refit(learner, history):
        started = time.process_time()
        fit(learner, history)
        training.append(time.process_time() - started)

    def replay(source):
        return tsmon.replay(source, CONFIG / "cards.toml", labels=data / "cards" / "frauds.csv")

    replay(table[:90_000].drop(columns="fraud"))
    with mock.patch.object(Learner, "refit", timed_refit):
        started = time.process_time()
        scores = replay(data / "cards" / "transactions.csv.gz").scores
        rate = len(table) / (time.process_time() - started - sum(training))
    precision, peer = card_precision(table, scores), river_payment_rate(table)
    yield Figure("Cards: average precision", f"{precision:.3f}", "0.658, published")
    unlabelled = card_precision(table, without_labels(table))
    yield Figure("Cards: average precision with no labels", f"{unlabelled:.3f}")
    ours = f"{rate:,.0f}/s, and {sum(training):.1f} s of training"
    yield Figure("Cards: payments from file to scores", ours, f"river {peer:,.0f}/s", rate / peer)


def rate_of(settings, batch):
    """Readings a CPU second, in batches of 10,000 rows."""

    def run():
        processor = processor_of(settings)
        for start in range(0, len(batch), 10_000):
            processor.process(batch.take(slice(start, start + 10_000)))

    return batch.values.size / best_time(run, 1, time.process_time)[0]


def machine_figures(data):
    from river import anomaly

    f1, false_alarms = skab_result(data)
    ours = f"{f1:.3f}, {false_alarms:.1%}"
    yield Figure("SKAB: F1, and healthy rows flagged", ours, "0.78, 13.55%, published")
    stream = Turbine(0)
    batch = stream.batch(0, 200_000 * SECOND)
    rows = [dict(enumerate(row)) for row in (batch.values[:20_000] / 600).reshape(-1, 4).tolist()]

    def peer():
        model = anomaly.HalfSpaceTrees(seed=0)
        for row in rows:
            model.score_one(row)
            model.learn_one(row)

    rate, peers = rate_of(stream.settings, batch), 20_000 / best_time(peer, 1, time.process_time)[0]
    yield Figure("Machine: readings", f"{rate:,.0f}/s", f"river {peers:,.0f}/s", rate / peers)


def mode_figures(data):
    from dtaidistance import dtw

    same = total = 0
    for folder in sorted(path for path in (data / "ucr_classification").iterdir() if path.is_dir()):
        path, train, labels, test = ucr_split(data, folder.name)
        wanted = NearestNeighborClassifier().fit(train, labels).predict(test)
        same, total = same + (wanted == streamed_classes(path, test)).sum(), total + len(test)
    yield Figure("Modes: UCR series given the batch classifier's class", f"{same:,} of {total:,}")
    path, train, labels, test = ucr_split(data, "CBF")
    every, block = np.vstack([train, test]), ((0, len(train)), (len(train), len(train) + len(test)))

    def peer():
        return dtw.distance_matrix_fast(every, block=block, compact=True, parallel=False)

    ours = best_time(lambda: streamed_classes(path, test), 1, time.process_time)[0]
    peers = best_time(peer, 1, time.process_time)[0]
    yield Figure(
        "Modes: CBF's 900 windows", f"{ours:.2f} s", f"dtaidistance {peers:.2f} s", peers / ours
    )


def shape_figures():
    right, unnamed = np.mean([naming_result(seed, 13) for seed in range(10, 15)], axis=0)
    yield Figure("Named shapes: later faults that get the right name", f"{right:.1%}")
    yield Figure("Named shapes: faults of an unknown shape that get none", f"{unnamed:.1%}")


def other_figures():
    for fans in (33, 333):
        fleet = Fleet(0, fans=fans)
        rate = rate_of(fleet.settings, fleet.batch(0, 1000 * fleet.step))
        yield Figure(f"Fleet of {3 * fans}: readings", f"{rate:,.0f}/s")
    events = Payments(0).batch(0, 200_000 * SECOND)
    rate = rate_of({"aggregate": {"every": "1h", "statistics": ["count", "sum"]}}, events)
    yield Figure("Aggregates of 400 keys: events", f"{rate:,.0f}/s")


def figures(data):
    yield from shape_figures()
    yield from payment_figures(data)
    yield from machine_figures(data)
    yield from mode_figures(data)
    yield from other_figures()
