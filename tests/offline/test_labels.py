import numpy as np
import pandas as pd
import pytest

import tsmon
from tests.offline.samples import LIMIT_ONLY, assert_same, at, long, readings, save
from tsmon.errors import InputError
from tsmon.evaluate import vus_buffer, vus_pr


def windows(*rows):
    return pd.DataFrame(
        [(name, at(a), at(b)) for name, a, b in rows], columns=["series", "start", "end"]
    )


def evaluated(data, labels, **config):
    (evaluation,) = tsmon.replay(data, LIMIT_ONLY | config, labels=labels).evaluations
    return evaluation


def test_figures_against_windows():
    data = long(
        readings("a", rows=2881, spikes=(1000, 2000)), readings("b", rows=2881, spikes=(900,))
    )
    labels = windows(("a", 995, 1005), ("a", 2500, 2510), ("a", 9000, 9001), ("other", 1, 2))
    result = tsmon.replay(data, LIMIT_ONLY, labels=labels)
    (found,) = result.evaluations
    assert (found.caught, found.incidents, found.false_alerts, found.unused_labels) == (1, 2, 2, 2)
    assert found.median_delay == 300e9
    assert found.false_a_day == pytest.approx(1)
    marks = np.isin(np.arange(2881), [*range(995, 1006), *range(2500, 2511)])
    own = result.scores.query("series == 'a'")
    assert found.vus_pr == vus_pr(marks, own["score"], vus_buffer(own["value"]))
    assert_same(result, tsmon.replay(data, LIMIT_ONLY))


def test_a_gap_is_not_a_false_alert():
    found = evaluated(readings("a").drop(range(600, 800)), windows(("a", 1000, 1000)))
    assert (found.precision, found.silent) == (1, 1)


def test_a_key_s_label_covers_its_columns_as_one_incident():
    data = readings("pump").assign(flow=readings(spikes=(1002,))["value"])
    found = evaluated(data, windows(("pump", 1000, 1010)))
    assert (found.caught, found.incidents, found.repeats) == (1, 1, 1)


@pytest.mark.parametrize(
    "text",
    [
        "Series,Start,End\npump,2024-03-01 16:38,2024-03-01 16:45\n",
        "from;to;note\n2024-03-01T17:38:00+01:00;2024-03-01T17:45:00+01:00;seal\n",
        "timestamp\n2024-03-01T16:38:00Z\n",
        "series,start,end\npump,2024-03-01 16:38,\n",
        "series,start,end\npump,1709311080,1709311500\n",
        "start,end,verdict\n2024-03-01 16:38,2024-03-01 16:45,true\n"
        "2024-03-01 09:00,2024-03-01 09:05,false\n",
    ],
)
def test_label_files_as_people_write_them(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    found = evaluated(readings("pump"), tmp_path / "labels.csv")
    assert (found.f1, found.median_delay) == (1, 120e9)


@pytest.mark.parametrize("columns", [["timestamp", "value"], ["value"]])
def test_a_file_can_carry_its_own_labels(tmp_path, columns):
    marks = np.isin(np.arange(1500), [*range(300, 340), *range(990, 1030)]).astype(int)
    path = save(readings()[columns].assign(Label=marks), tmp_path / "pump.csv")
    found = evaluated(path, path)
    assert (found.caught, found.incidents, found.false_alerts, found.unused_labels) == (1, 2, 0, 0)


def test_labels_are_in_the_zone_of_the_data(tmp_path):
    data = save(
        readings().assign(timestamp=lambda f: f["timestamp"].dt.tz_localize(None)),
        tmp_path / "a.csv",
    )
    (tmp_path / "labels.csv").write_text("start,end\n2024-03-01 16:40,2024-03-01 16:41\n")
    assert evaluated(data, tmp_path / "labels.csv", fields={"zone": "Asia/Tokyo"}).f1 == 1


def test_labels_of_events_give_average_precision():
    data = readings("card").assign(payment=np.arange(1500) * 7 + 3)
    labels = pd.DataFrame({"payment": ["7003", "4"], "reason": ["stolen", "unknown"]})
    found = evaluated(data, labels, fields={"event_id": "payment"})
    assert (found.incidents, found.unused_labels, found.average_precision) == (1, 1, 1)
    assert (found.caught, found.false_alerts) == (1, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,what\na,b\n", "need the columns series, start and end.*who, what"),
        ("start,end\n2024-03-02,2024-03-01\n", "label 1 ends before it starts"),
        ("start,end\n2024-03-01,2024-03-02\n,2024-03-03\n", "label 2 has no start"),
        ("start,verdict\n2024-03-01,perhaps\n", "perhaps"),
        ("series,start\na,soon\n", "soon"),
    ],
)
def test_bad_labels_name_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "known.csv").write_text(text)
    with pytest.raises(InputError, match=rf"known\.csv: .*{message}"):
        evaluated(readings(), tmp_path / "known.csv")
