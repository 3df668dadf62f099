from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression

from tests.monitors.playing import ORIGIN, Played, assert_cuts_change_nothing, monitor
from tsmon.batch import SECOND, Batch
from tsmon.engine.processor import Fate, Verdicts
from tsmon.errors import InputError
from tsmon.monitors.labels import AFTER_DELAY, LabelSettings, as_verdicts
from tsmon.monitors.transactions.budget import Budget
from tsmon.monitors.transactions.scoring import Scorer
from tsmon.options import Duration
from tsmon.simulate.payments import Payments
from tsmon.tables import save_model

HOUR = 3600 * SECOND
FIELDS = {"key": "card", "values": ["amount"], "event_id": "id"}


def settings(delay=None, **table):
    labels = {"labels": {"delay": delay}} if delay else {}
    return {"fields": FIELDS, "transactions": table, **labels}


def payments(count=3000, cards=30, seed=0):
    """About one a minute. A card's number sets its usual amount."""
    random = np.random.default_rng(seed)
    codes, times = random.integers(cards, size=count), random.integers(120, size=count).cumsum()
    amounts = ((10 + codes % 30 * 5) * random.lognormal(0, 0.2, count)).round(2)[:, None]
    names, tags = [f"c{n}" for n in range(cards)], {"shop": random.integers(12, size=count)}
    return Batch(
        names, codes, ORIGIN + times * SECOND, amounts, ("amount",), np.arange(count), tags
    )


def frauds(ids):
    return Verdicts(np.array(ids), np.ones(len(ids), bool), np.full(len(ids), AFTER_DELAY))


def test_features_agree_with_a_slow_search(monkeypatch):
    tables, assess = [], Scorer.assess

    def spy(self, *arguments):
        found = assess(self, *arguments)
        tables.append(pd.DataFrame(found.table, columns=self.names))
        return found

    monkeypatch.setattr(Scorer, "assess", spy)
    kinds = ("count", "sum", "mean", "since_last", "frauds")
    features = [{"kind": k, "key": key, "window": "5h"} for k in kinds for key in ("card", "shop")]
    features.append({"kind": "first_seen", "category": "shop", "window": "5h"})
    batch, bad = payments(9000), np.arange(9000) % 7 == 0
    table = settings("1h", features=features, history="6h", refit="999d")
    Played(table, batch, [frauds(np.flatnonzero(bad))], cuts=9)
    found, keys = pd.concat(tables, ignore_index=True), {"card": batch.codes, **batch.tags}
    for row in range(0, 9000, 37):
        ages = batch.times[row] - batch.times[:row]
        same = {key: (cells[:row] == cells[row]) & (ages < 5 * HOUR) for key, cells in keys.items()}
        for key, own in same.items():
            amounts = np.append(batch.values[:row][own], batch.values[row])
            since = ages[own].min() / SECOND if own.any() else np.nan
            known = (bad[:row] & own & (ages >= HOUR)).sum()
            wanted = [len(amounts), amounts.sum(), amounts.mean(), since, known]
            got = [found.at[row, f"{key}_{kind}_5h"] for kind in kinds]
            np.testing.assert_allclose(got, wanted, rtol=1e-6)
        assert found.at[row, "card_first_seen_shop_5h"] != (same["card"] & same["shop"]).any()


def test_an_amount_is_judged_against_its_own_card():
    batch = payments()
    small, large = (np.flatnonzero(batch.codes == card)[-1] for card in (0, 29))
    batch.values[[small, large]] = 160
    (alert,) = Played(settings(), batch).alerts
    assert (alert.series, alert.event_id, alert.observed) == ("c0", str(small), 160)
    assert alert.summary.endswith(" times this card's usual amount.")


def test_a_new_card_is_judged_against_everyone():
    batch = replace(payments(), names=[*payments().names, "new", "newer"])
    batch.codes[-2:], batch.values[-2:, 0] = (30, 31), (90, 50_000)
    (alert,) = Played(settings(), batch).alerts
    assert alert.series == "newer" and "little history" in alert.summary


def test_ordinary_payments_are_quiet():
    assert len(Played(settings(), payments(100_000, 600)).alerts) <= 1


def test_a_repeated_id_is_a_copy_and_a_repeated_amount_is_not():
    batch = replace(payments().take([0, 0, 0, 0]), event_ids=np.array(list("ABAC"), object))
    points = Played(settings(), batch).points
    assert points.batch.event_ids[points.fates == Fate.ACCEPTED].tolist() == ["A", "B", "C"]
    assert points.batch.event_ids[points.fates == Fate.DUPLICATE].tolist() == ["A"]


def test_a_limit_on_a_second_key():
    batch = payments(200)
    batch.tags["shop"][100:106], batch.times[100:106] = 99, batch.times[100]
    feature = {"kind": "count", "key": "shop", "window": "1s", "high": 5}
    (alert,) = Played(settings(features=[feature], threshold=2), batch).alerts
    assert (alert.kind, alert.event_id) == ("limit", "105")
    assert alert.summary.startswith("6 events on this shop")


def test_state_is_bounded_however_many_keys_pass():
    processor, sizes = monitor(settings(history="1d") | {"remember_ids": 5000}), []
    batch = payments(120_000, 120_000)
    for start in range(0, len(batch), 10_000):
        processor.process(batch.take(slice(start, start + 10_000)))
        sizes.append(sum(len(data or b"") for data in processor.snapshot().values()))
    assert max(sizes[6:]) < 1.5 * max(sizes[:3])


def shop_gone_bad():
    """Every payment at one shop is a fraud, and nothing but the labels shows it."""
    batch = payments(6000)
    return batch, batch.tags["shop"] == 3


LEARNING = settings("2h", features=[{"kind": "frauds", "key": "shop"}], refit="1d")


@pytest.mark.parametrize("classifier", ["gradient_boosting", "c45"])
def test_labels_train_a_classifier_whatever_the_cuts(classifier):
    batch, bad = shop_gone_bad()
    table = LEARNING | {"transactions": LEARNING["transactions"] | {"classifier": classifier}}
    played = assert_cuts_change_nothing(table, batch, [frauds(np.flatnonzero(bad))], cuts=7)
    assert ((played.points.scores >= 0.5) == bad)[3000:].all()
    assert played.alerts[-1].detector == "classifier"
    assert "confirmed frauds on this shop" in played.alerts[-1].summary


def test_no_label_counts_before_it_is_known():
    batch, bad = shop_gone_bad()
    ids = np.flatnonzero(bad)
    scores = [Played(LEARNING, batch, [frauds(each)]).points.scores for each in (ids, ids[:200])]
    before = batch.times < batch.times[ids[200]] + 2 * HOUR
    np.testing.assert_array_equal(scores[0][before], scores[1][before])
    assert (scores[0] != scores[1]).any()


def test_redelivered_events_and_labels_change_nothing():
    stream = Payments(ORIGIN)
    batch, verdicts = (each(ORIGIN, ORIGIN + 2 * HOUR) for each in (stream.batch, stream.verdicts))
    again = batch.take(np.r_[0:9000, 7000 : len(batch)])
    wanted = Played(stream.settings, batch, [verdicts]).alerts
    assert wanted and Played(stream.settings, again, [verdicts, verdicts], cuts=4).alerts == wanted


def test_a_budget_caps_each_day_and_goes_to_the_best():
    times = ORIGIN + np.arange(5 * 200) * (24 * HOUR // 200)
    scores = np.random.default_rng(0).random(1000)
    granted = Budget(10, "UTC").grant(times, scores).reshape(5, 200)
    assert granted.sum(axis=1).max() == 10 and granted.sum() >= 40
    assert scores.reshape(5, 200)[1:][granted[1:]].mean() > 0.9
    capped = assert_cuts_change_nothing(settings(daily_budget=3, threshold=0.0), payments())
    days = [alert.raised.astype("datetime64[D]") for alert in capped.alerts]
    assert np.unique(days, return_counts=True)[1].max() == 3


@pytest.mark.parametrize(
    ("estimator", "threshold"),
    [
        (LogisticRegression(), {}),
        (IsolationForest(n_estimators=10, random_state=0), {}),
        (KMeans(2, random_state=0), {"threshold": 100}),
    ],
)
def test_a_fitted_estimator_scores_the_stream(tmp_path, estimator, threshold):
    batch = payments(500)
    table = pd.DataFrame({"amount": batch.values[:, 0]})
    save_model(estimator.fit(table, table["amount"] > 180), path := tmp_path / "model.tsmon")
    batch.values[-1] = 5000
    played = Played(settings(model=str(path), features=[], **threshold), batch)
    assert played.alerts[-1].event_id == "499"
    if hasattr(estimator, "predict_proba"):
        wanted = estimator.predict_proba(table)[:-1, 1]
        np.testing.assert_allclose(played.points.scores[:-1], wanted, atol=1e-9)


def test_labels_are_read_as_people_write_them():
    labels = LabelSettings(delay=Duration(0))
    verdicts = as_verdicts({"id": ["a", "b"], "Fraud": [" Yes", "0"]}, labels, "id")
    assert verdicts.bad.tolist() == [True, False]
    with pytest.raises(InputError, match="event b has 'maybe'"):
        as_verdicts({"id": ["a", "b"], "label": ["1", "maybe"]}, labels, "id")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"labels": {"delay": "1d"}}, "needs a `transactions` table"),
        (settings() | {"machine": {}}, "one kind"),
        (settings() | {"high": 5}, "`high` has no effect"),
        (settings(features=[{"kind": "first_seen"}]), "`category` goes with"),
        (settings(features=[{"kind": "count"}] * 2), "declared twice"),
        (settings(features=[{"kind": "cont"}]), "Did you mean 'count'"),
        (settings("1d", classifier="forrest"), "forrest"),
        ({"aggregate": {"every": 0}}, "longer than zero"),
    ],
)
def test_bad_settings_are_explained(table, message):
    with pytest.raises(InputError, match=message):
        monitor(table)
