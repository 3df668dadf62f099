"""Who is told what, and when: scripted timelines over a real outbox."""

from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tsmon.alerts.alert import Alert, instant
from tsmon.batch import SECOND
from tsmon.options import convert
from tsmon_streams.notify.channel import Channel, Refused, Undelivered
from tsmon_streams.notify.dispatch import MOST_REFUSALS, Dispatcher
from tsmon_streams.notify.maintenance import Maintenance
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store import open_store, outbox, queries_triage
from tsmon_streams.store.blocks import merge
from tsmon_streams.store.partitions import Claim, Step

NOON = int(datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()) * SECOND  # on a Monday
HOOK = {"name": "hook", "kind": "webhook", "url": "http://127.0.0.1/"}


class Timeline(Channel):
    """It is the receiver too. `told` holds each message's events."""

    def __init__(self, store, settings):
        self.store, self.now, self.failure = store, NOON, None
        self.receiver, self.repeat = settings.receivers[0], settings.receivers[0].repeat
        self.told, self.keys = [], []
        self.claim = Claim(store, "plant", 0, None)
        self.claim.progress.caught_up, self.claim.progress.lag = True, 0
        self._settings = settings
        self.restart()

    def restart(self):
        self._dispatcher = Dispatcher(self, self._settings, outbox.StoredOutbox(self.store))

    def send(self, message):
        self.keys.append(message.key)
        if self.failure:
            raise self.failure
        records = map(message.record, message.entries)
        self.told.append([f"{record['event']} {record['series']}" for record in records])
        self.last = message

    def alert(self, series, ago=0, **more):
        time = instant(self.now - ago * SECOND)
        fields = {"id": f"{series}-{self.now}", "kind": "spike", "severity": "warning"} | more
        words = {"detector": "forecast", "summary": "Rose.", "monitor": "plant"}
        return Alert(series=series, start=time, raised=time, score=2.0, **words, **fields)

    def commit(self, *alerts):
        routed = [("hook", alert) for alert in alerts if self.receiver.wants(alert)]
        self.claim.commit(Step(None, merge([]), alerts, [], routed))
        return alerts[0]

    def end(self, alert, ago=0):
        self.commit(replace(alert, end=instant(self.now - ago * SECOND)))

    def wait(self, seconds, step=2):
        for _ in range(seconds // step):
            self.now += step * SECOND
            try:
                self._dispatcher.deliver(self.now)
            except Undelivered:
                assert self.failure


@pytest.fixture
def timeline(stored, monkeypatch):
    with open_store(stored.url) as store:

        def start(receiver=(), **notify):
            table = {"receivers": [HOOK | dict(receiver)], **notify}
            line = Timeline(store, convert(table, NotifySettings))
            for module in (outbox, queries_triage):
                monkeypatch.setattr(module, "time", SimpleNamespace(time_ns=lambda: line.now))
            return line

        yield start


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
    assert line.last.title == "[warning] 2,000 alerts: 2,000 silent"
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
    line.failure = Undelivered("away")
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


def test_a_message_that_is_refused_does_not_block_the_next_for_ever(timeline):
    line = timeline()
    line.failure = Refused("too large")
    line.commit(line.alert("boiler"))
    line.wait(60)
    assert len(line.keys) == MOST_REFUSALS
    line.failure = None
    line.commit(line.alert("pump"))
    line.wait(10)
    assert line.told == [["raised pump"]]
