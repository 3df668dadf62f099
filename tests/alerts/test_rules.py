"""The rules that on-call teams expect: `for`, graded limits, recovery, and labels."""

import numpy as np
import pandas as pd
import pytest

import tsmon
from tests.alerts.test_lifecycle import levels, news
from tests.engine.playing import alerts_of, clock, final, noise, rows
from tsmon.alerts import states
from tsmon.alerts.alert import to_plain
from tsmon.batch import Batch
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.errors import InputError
from tsmon.settings import load_settings

FOR = {"for": "10m"}
QUIET = (20, 2000)


def times_of(alert):
    return [rows([alert], column=column)[0] for column in ("start", "raised", "end")]


@pytest.mark.parametrize("limit", [{}, {"high": 50}, {"high": 50, "detectors": []}])
def test_a_fault_must_last_without_a_break(limit):
    assert not alerts_of(levels(QUIET, (90, 1), (20, 300)), **FOR, **limit)
    assert not alerts_of(levels(QUIET, (90, 10), (20, 300)), **FOR, **limit)
    assert not alerts_of(levels(QUIET, (90, 8), (20, 1), (90, 8), (20, 300)), **FOR, **limit)
    (alert,) = alerts_of(levels(QUIET, (90, 8), (20, 1), (90, 11), (20, 300)), **FOR, **limit)
    assert times_of(alert) == [2009, 2019, 2020]
    assert (alert.severity, alert.escalated) == ("critical", False)
    assert alert.summary.endswith(", for 11 min.")


def test_a_level_does_not_settle_while_it_waits():
    values = levels(QUIET, (90, 700))
    (alert,) = alerts_of(values, step=1, **FOR)
    assert (rows([alert], 1), alert.state) == ([2600], "open")
    assert alert.summary.startswith(f"Rose to {values[:2601].max():.4g}, 4.")


def test_a_brief_crossing_hides_no_lasting_fault():
    (alert,) = alerts_of(levels(QUIET, (120, 2), (80, 30), (20, 200)), high=100, **FOR)
    assert (alert.kind, times_of(alert)) == ("spike", [2000, 2010, 2032])


def test_a_fault_after_a_blip_the_other_way_is_raised():
    (alert,) = alerts_of(levels((100, 2000), (140, 1), (100, 3), (20, 40), (100, 200)), **FOR)
    assert (alert.kind, times_of(alert)) == ("drop", [2004, 2014, 2044])


def test_noise_that_swings_both_ways_has_no_break():
    values = noise(2400)
    values[2000:2200] = noise(200, 1, spread=20)
    assert 2010 <= rows(alerts_of(values, **FOR))[0] < 2060


def test_with_no_times_a_second_is_a_row():
    frame = pd.DataFrame({"value": levels((20, 50), (90, 3), (20, 50), (90, 6), (20, 50))})
    alerts = tsmon.replay(frame, {"high": 50, "for": 5, "detectors": []}).alerts
    assert alerts["raised"].tolist() == [108]
    assert alerts["summary"][0].endswith("for 6 rows.")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_warning_limit_warns_and_the_critical_one_escalates(sign):
    side = "high" if sign > 0 else "low"
    rule = {f"warn_{side}": 80 * sign, side: 100 * sign, **FOR}
    values = sign * levels(QUIET, (90, 30), (110, 5), (90, 30), (110, 20), (20, 200))
    (warning,) = alerts_of(values[:2065], **rule)
    assert (warning.severity, rows([warning])) == ("warning", [2010])
    assert f"its warning limit of {80 * sign}" in warning.summary
    assert alerts_of(values[:2075], **rule)[0].severity == "warning"
    assert alerts_of(values[:2076], **rule)[0].severity == "critical"
    (alert,) = alerts_of(values, **rule)
    assert (alert.id, alert.escalated, times_of(alert)[2]) == (warning.id, True, 2085)
    assert f"its limit of {100 * sign}" in alert.summary


def test_a_warning_limit_alone_keeps_no_grave_fault_a_warning():
    (alert,) = alerts_of(levels(QUIET, (5000, 30), (20, 200)), warn_high=80)
    assert (alert.kind, alert.severity) == ("limit", "critical")


def test_an_alert_recovers_only_past_its_threshold():
    values = levels((70, 300), (85, 50), (95, 5), (85, 500), (95, 5), (85, 50), (75, 3), spread=0.5)
    rule = {"high": 90, "detectors": []}
    assert len(alerts_of(values, **rule)) == 2
    (alert,) = alerts_of(values, recover_high=80, **rule)
    assert (alert.state, times_of(alert)) == ("resolved", [350, 350, 910])


def test_a_recovery_threshold_is_for_its_own_side():
    values = levels((85, 100), (5, 5), (85, 100))
    (alert,) = alerts_of(values, low=10, high=95, recover_high=80, detectors=[])
    assert times_of(alert) == [100, 100, 105]


def test_a_sentence_speaks_of_the_limit_that_was_passed_furthest():
    values = levels((50, 100), (95, 5), (-20, 3), (95, 5), (50, 50), spread=0)
    (alert,) = alerts_of(values, low=10, high=90)
    assert alert.summary == "Fell from about 50 to -20, below its limit of 10, for 3 min."


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("length", [300, 3000])
def test_a_slow_crossing_there_and_back_is_one_alert(length, seed):
    ramp = np.linspace(80, 100, length)
    values = np.r_[np.full(1000, 80), ramp, ramp[::-1], np.full(400, 80)]
    values += noise(len(values), seed, 0)
    (alert,) = alerts_of(values, high=90, detectors=[])
    assert times_of(alert)[2] == np.flatnonzero(values > 90)[-1] + 1


def test_a_series_that_lives_beside_its_limit_recovers_at_once():
    (alert,) = alerts_of(levels(QUIET, (60, 1), (20, 20)), high=24.5, detectors=[])
    assert alert.state == "resolved"


@pytest.mark.parametrize("level", [1000, -0.001])
def test_min_deviation_may_be_a_share_of_what_is_expected(level):
    values = level * levels((1, 2000), (1.04, 1), (1, 500), (1.06, 1), (1, 50), spread=0.001)
    assert rows(alerts_of(values)) == [2000, 2501]
    assert rows(alerts_of(values, min_deviation="5%")) == [2501]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({}, states.NOT_HELD),
        (FOR, states.WAITING),
        ({"high": 50, "detectors": [], **FOR}, states.WAITING),
        ({"min_deviation": "900%"}, states.TOO_SMALL),
        ({"direction": "down"}, states.WRONG_WAY),
    ],
)
def test_the_state_says_what_held_an_alert_back(rule, reason):
    engine, values = SeriesProcessor(load_settings(rule).monitors[0]), levels(QUIET, (90, 1))
    times = clock(len(values)).astype("datetime64[ns]").astype(np.int64)
    engine.process(Batch(["s"], np.zeros(len(values), np.int64), times, values[:, None]))
    assert engine.held_back("s") == reason


def test_cuts_and_restarts_change_nothing():
    rule = {"warn_high": 80, "high": 100, "recover_high": 70, "unit": "ms", **FOR}
    faults = [(60, 5), (20, 40), (60, 30), (90, 30), (110, 30), (75, 30), (20, 300), (-30, 40)]
    values = levels((20, 1000), *faults, (20, 100))
    times, listed, monitor = clock(len(values)), [], tsmon.Monitor(rule)
    for part in np.split(np.arange(len(values)), range(990, len(values), 7)):
        monitor.process("s", times[part], values[part])
        listed += monitor.latest.alerts
        saved, monitor = monitor.snapshot(), tsmon.Monitor(rule)
        monitor.restore(saved)
    assert [alert.kind for alert in final(listed)] == ["limit", "drop"]
    assert list(map(to_plain, listed)) == list(map(to_plain, news(values, **rule)))


@pytest.mark.parametrize("rule", [{"high": 100}, {}])
def test_a_new_limit_makes_no_sentence_false(rule):
    values, times = levels((20, 100), (95, 10), (20, 50)), clock(160)
    first, second = tsmon.Monitor({"high": 90}), tsmon.Monitor(rule)
    first.process("s", times[:110], values[:110])
    second.restore(first.snapshot())
    second.process("s", times[110:], values[110:])
    (alert,) = final(second.latest.alerts)
    assert alert.state == "resolved" and "its limit of 90" in alert.summary


def test_labels_add_up_over_the_rules_that_match():
    own = {"match": "a", "runbook": "", "alert_labels": {"team": "db", "site": "", "tier": "1"}}
    link, labels = "https://example.org/r", {"team": "ops", "site": "north"}
    monitor = tsmon.Monitor({"high": 1, "runbook": link, "alert_labels": labels, "series": [own]})
    a, b = monitor.process(["a", "b"], clock(2), [5, 5])
    assert (a.runbook, a.alert_labels) == (None, {"team": "db", "tier": "1"})
    assert (b.runbook, b.alert_labels) == (link, labels)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"for": "soon"}, "for: Expected a duration"),
        ({"for": "5m", "transactions": {}}, "`for` has no effect"),
        ({"high": 90, "warn_high": 95}, r"`warn_high` \(95.0\) is above `high`"),
        ({"high": 90, "recover_high": 95}, "`recover_high` .* is above `high`"),
        ({"warn_low": 10, "recover_low": 5}, "`warn_low` .* is above `recover_low`"),
        ({"recover_high": 80}, "`recover_high` needs a limit"),
        ({"warn_high": float("nan")}, "`warn_high` must be a number"),
        ({"min_deviation": "5"}, "a percentage such as"),
        ({"unit": "a\nb"}, "on one line"),
        ({"runbook": "wiki/boiler"}, "`runbook` must be an http"),
        ({"runbook": "https://me:secret@example.org/"}, "no user or password"),
        ({"alert_labels": {"severity": "page"}}, "'severity' is reserved"),
        ({"alert_labels": {"my team": "x"}}, "refuses the name"),
        ({"series": [{"alert_labels": {"team": "a\nb"}}]}, r"series\[0\].*on one line"),
    ],
)
def test_a_bad_rule_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        tsmon.Monitor(rule)
