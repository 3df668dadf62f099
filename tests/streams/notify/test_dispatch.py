"""Who is told what, and when: scripted timelines over a real outbox."""

from dataclasses import replace
from datetime import datetime

import pytest

from tests.streams.notify.timeline import HOOK
from tsmon.batch import SECOND
from tsmon.options import convert
from tsmon_streams.notify.channel import Away, Undelivered
from tsmon_streams.notify.maintenance import Maintenance
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store import queries_triage
from tsmon_streams.store.outbox import StoredOutbox, discard
from tsmon_streams.store.queries_incidents import acknowledge_incident, get_incident
from tsmon_streams.store.schema import outbox


def test_an_incident_is_told_once_and_so_is_its_end(timeline):
    line = timeline()
    alert = line.commit(line.alert("boiler"))
    line.wait(10)
    line.commit(alert)
    line.wait(60)
    line.end(alert)
    line.wait(60)
    assert line.told == [["raised boiler"], ["resolved boiler"]]


def test_an_incident_that_is_over_before_it_is_told_is_one_message(timeline):
    line = timeline()
    line.end(line.commit(line.alert("boiler")))
    line.wait(60)
    assert line.told == [["raised boiler"]]
    assert "From 2026-03-02 12:00:00 to" in line.last.text


def test_two_thousand_sensors_that_fall_silent_over_a_minute_are_one_message(timeline):
    line = timeline()
    for wave in range(20):
        line.commit(*(line.alert(f"s{wave}-{n}", kind="silent") for n in range(100)))
        line.wait(3, step=3)
    line.wait(30)
    assert list(map(len, line.told)) == [2000]
    assert line.last.title == "[warning] s0-0 and 1,999 more: 2,000 silent"
    assert line.last.text.endswith("And 1,990 more.")


def test_a_storm_with_no_end_delays_nothing_past_the_limit(timeline):
    line = timeline(group_limit="20s")
    for number in range(11):
        line.commit(line.alert(f"s{number}"))
        line.wait(2)
    assert len(line.told) == 1


def test_acknowledge_recover_fail_again(timeline):
    line = timeline({"repeat": "1m"})
    alert = line.commit(line.alert("boiler"))
    line.wait(80)
    assert line.told == [["raised boiler"], ["reminder boiler"]]
    queries_triage.acknowledge(line.store, [alert.id], "operator")
    line.wait(600, step=20)
    line.end(alert)
    line.wait(10)
    line.commit(line.alert("boiler"))
    line.wait(10)
    assert line.told[2:] == [["resolved boiler"], ["raised boiler"]]


def test_routing_by_severity_series_and_monitor(timeline):
    line = timeline({"severity": "critical", "series": ["boiler-*"], "resolved": False})
    wanted = line.alert("boiler-1", severity="critical")
    line.commit(wanted, line.alert("boiler-2"), line.alert("pump", severity="critical"))
    line.wait(10)
    line.end(wanted)
    line.wait(10)
    assert line.told == [["raised boiler-1"]]
    other = convert({"receivers": [HOOK | {"monitors": ["cards"]}]}, NotifySettings)
    assert not other.receivers[0].wants(wanted)


@pytest.mark.parametrize("how", ["silence", "maintenance"])
def test_only_what_outlasts_a_quiet_time_is_told(timeline, how):
    window = {"at": "13:00:00", "zone": "Europe/Berlin", "length": "10m", "series": ["b*"]}
    line = timeline(maintenance=[window] if how == "maintenance" else [])
    if how == "silence":
        queries_triage.add_silence(line.store, None, "b*", 600 * SECOND, "", None)
    brief, late = line.alert("brief"), line.alert("brief-late")
    line.commit(brief, late, line.alert("boiler"), line.alert("pump"))
    line.wait(20)
    line.end(brief)
    line.wait(570, step=30)
    line.end(late)
    assert line.told == [["raised pump"]]
    line.now += 30 * SECOND
    line.wait(30)
    assert line.told[1:] == [["raised boiler"]]


def test_what_a_silence_holds_is_not_read_again_until_one_ends(timeline, monkeypatch):
    line, read, due = timeline(), [], StoredOutbox.due
    monkeypatch.setattr(StoredOutbox, "due", lambda *given: read.extend(x := due(*given)) or x)
    patterns = "boiler", "b[a-z]lt-?", "*/fan", "pump/*"
    ids = [
        queries_triage.add_silence(line.store, None, one, 3600 * SECOND, "", None).id
        for one in patterns
    ]
    line.commit(*map(line.alert, ["boiler", "boiler-2", "belt-1", "pump", "pump/fan", "x/fan"]))
    line.wait(20)
    assert line.told == [["raised boiler-2", "raised pump"]]
    read.clear()
    line.wait(200)
    assert not read
    queries_triage.end_silence(line.store, ids[2])
    line.wait(12)
    assert line.told[1:] == [["raised x/fan"]]


def test_weekly_maintenance_keeps_local_time_and_crosses_midnight():
    table = {"at": "23:00:00", "days": ["sat"], "length": "2h", "zone": "Europe/Berlin"}
    window = convert(table, Maintenance)

    def is_on(utc):
        return window.is_on(int(datetime.fromisoformat(f"{utc}Z").timestamp()) * SECOND)

    assert is_on("2026-01-03T23:59")
    assert is_on("2026-07-04T21:00")
    assert not any(map(is_on, ["2026-01-03T21:59", "2026-07-04T23:00", "2026-07-05T21:30"]))


def test_a_muted_alert_is_told_only_if_it_turns_out_otherwise(timeline):
    line = timeline()
    known, other = line.alert("known", muted=True), line.alert("other", muted=True)
    line.commit(known, other)
    line.wait(20)
    line.end(known)
    line.commit(replace(other, muted=False))
    line.wait(20)
    assert line.told == [["raised other"]]


def test_catching_up_pages_only_for_what_is_still_open(timeline):
    line = timeline()
    line.claim.progress.lag = 10_000
    over, lasting = line.alert("over", ago=9000), line.alert("lasting", ago=8000)
    line.commit(over, lasting)
    line.end(line.alert("brief", ago=8000), ago=7900)
    line.wait(60)
    line.claim.progress.lag = 0
    line.end(over, ago=5000)
    line.wait(60)
    assert line.told == [["raised lasting"]]


def test_a_dead_receiver_gets_the_same_message_later_even_across_a_restart(timeline):
    line = timeline()
    line.failure = Away("away")
    alert = line.commit(line.alert("boiler"))
    line.wait(10)
    line.end(alert)
    line.commit(line.alert("pump"))
    line.wait(7200, step=600)
    line.restart()
    line.failure = None
    line.wait(20)
    assert line.told[0] == ["raised boiler"]
    assert sorted(line.told[1]) == ["raised pump", "resolved boiler"]
    assert len(set(line.keys[:-1])) == 1


@pytest.mark.parametrize("failure", [Undelivered("status 500"), KeyError("s3cret")])
def test_an_outage_that_looks_like_a_bad_message_ends_in_few_messages_in_order(timeline, failure):
    line = timeline()
    line.failure = failure
    for number in range(40):
        line.commit(line.alert(f"s{number}"))
        line.wait(30, step=10)
    assert "s3cret" not in str(line.store.rows(outbox.select()))
    line.failure = None
    line.wait(70, step=10)
    assert [event for told in line.told for event in told] == [f"raised s{n}" for n in range(40)]
    assert len(line.told) < 15
    assert len(set(line.keys)) == len(line.told)


def test_new_alerts_go_at_once_when_a_long_outages_backlog_is_discarded(timeline):
    line = timeline()
    line.failure = Undelivered("status 500")
    for number in range(12):
        line.commit(line.alert(f"s{number}"))
        line.wait(3600, step=3600)
    discard(line.store, "hook")
    line.failure = None
    line.commit(line.alert("pump"))
    line.wait(70, step=5)
    assert line.told == [["raised pump"]]


def test_a_reminder_that_failed_is_not_sent_once_the_alert_is_over(timeline):
    line = timeline({"repeat": "1m"})
    alert = line.commit(line.alert("boiler"))
    line.wait(10)
    line.failure = Away("away")
    line.wait(80)
    line.end(alert)
    line.failure = None
    line.wait(120)
    assert line.told == [["raised boiler"], ["resolved boiler"]]


def of_web(line, series, **more):
    return line.alert(f"web/{series}", entity="web", incident="one", **more)


def test_further_news_of_an_incident_is_gathered_unless_it_is_worse(timeline):
    line = timeline()
    first = line.commit(of_web(line, "a"), of_web(line, "b"))
    line.wait(10)
    assert line.last.title == "[warning] web: 2 spike"
    assert line.last.text.startswith("web: 2 series moved")
    line.commit(of_web(line, "c"))
    line.wait(30)
    line.end(first)
    line.wait(30)
    assert len(line.told) == 1
    line.commit(of_web(line, "d", severity="critical"), of_web(line, "e", kind="silent"))
    line.wait(10)
    assert sorted(line.told[1]) == ["raised web/d", "raised web/e"]
    line.wait(320, step=4)
    assert list(map(sorted, line.told[2:])) == [["raised web/c", "resolved web/a"]]
    told = {(one.event, one.status, one.alerts) for one in get_incident(line.store, "one").told}
    assert told == {("raised", "sent", 5), ("resolved", "sent", 1)}


def test_a_title_says_resolved_only_of_a_whole_incident(timeline):
    line = timeline(group_interval="1s")
    line.commit(*(alerts := [of_web(line, "a"), of_web(line, "b")]))
    line.wait(10)
    titles = []
    for alert in alerts:
        line.end(alert)
        line.wait(10)
        titles.append(line.last.title)
    assert titles == ["[still open] web: 1 back", "[resolved] web/b: spike"]


def test_an_acknowledged_incident_is_quiet_until_it_is_worse(timeline):
    line = timeline(group_interval="1s")
    line.commit(of_web(line, "a"))
    line.wait(10)
    acknowledge_incident(line.store, "one", "ann")
    line.commit(of_web(line, "b"), of_web(line, "c", severity="critical"))
    line.wait(10)
    assert line.told == [["raised web/a"], ["raised web/c"]]


def test_an_alert_that_was_told_ends_though_new_settings_make_it_minor(timeline):
    line = timeline()
    line.commit(of_web(line, "b", minor=True))
    alert = line.commit(line.alert("a"))
    line.wait(10)
    line.end(replace(alert, minor=True, incident="other"))
    line.wait(10)
    assert line.told == [["raised a"], ["resolved a"]]
    assert get_incident(line.store, alert.id).incident.severity == "warning"
