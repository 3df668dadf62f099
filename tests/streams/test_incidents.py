"""Incidents through the worker, the store and receivers."""

import time
from dataclasses import replace

import numpy as np

import tsmon
from tests.incidents.servers import AT, batch, eventful, frame, long_frame, noise, when
from tests.servers.alertmanager import Alertmanager
from tests.servers.webhook import Webhook
from tests.streams.running import ORIGIN, catch_up, kafka_source, run_through, running, settings_for
from tsmon.alerts.alert import Alert, instant, nanoseconds
from tsmon.alerts.stirs import Involvement
from tsmon.batch import SECOND
from tsmon.incidents.tally import Tally
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.store import incidents, open_store
from tsmon_streams.store import queries_incidents as queries
from tsmon_streams.store.alerts import save_alerts
from tsmon_streams.store.queries_alerts import AlertFilter, count_alerts
from tsmon_streams.store.queries_incidents import IncidentFilter


def replayed(data):
    return tsmon.replay(data, {"monitors": [{"name": "plant"}]}).incidents


def test_a_worker_that_restarts_stores_the_incidents_of_a_replay(either):
    rows = eventful(1)
    for part in np.array_split(np.arange(len(rows)), 3):
        run_through(settings_for(either.url), *map(rows.take, np.array_split(part, 7)))
    assert either.incidents() == replayed(long_frame(rows))


def test_send_keeps_entities_together_and_a_widespread_fault_spans_partitions(
    stored, broker, cli, tmp_path
):
    plant, fleet = noise(12, 500), noise(15, 500, seed=1)
    plant[400, 0] += 30
    plant[450:452, 3:7] += 30
    fleet[480] += 30
    frame(plant, None).to_csv(tmp_path / "line-2.csv", index=False)
    names = [f"sensor-{n}" for n in range(15)]
    long_frame(batch(fleet, names)).to_csv(tmp_path / "fleet.csv", index=False)
    files, topic = sorted(tmp_path.glob("*.csv")), broker.new_topic(3)
    assert cli("send", *files, "--kafka", broker.address, "--topic", topic).returncode == 0
    catch_up(settings_for(stored.url, kafka_source(broker, topic)))
    assert stored.incidents() == replayed(files)
    found = [(one.subject, one.severity) for one in stored.incidents()]
    assert found == [("line-2", "info"), ("line-2", "warning"), ("sensor-0 and 14 more", "warning")]


def test_a_followed_file_with_no_key_is_one_entity(stored, tmp_path):
    values = noise(12, 500)
    values[450, :4] += 30
    frame(values, None).to_json(
        path := tmp_path / "plant.jsonl", orient="records", lines=True, date_format="iso"
    )
    catch_up(settings_for(stored.url, {"kind": "file", "path": str(path)}))
    assert [(one.entity, one.alerts) for one in stored.incidents()] == [("plant", 4)]


def test_a_message_s_field_can_be_the_entity(stored, tmp_path):
    values = noise(3, 500)
    values[450] += 30
    table = long_frame(batch(values, list("abc"))).assign(rack=7)
    table.to_json(path := tmp_path / "plant.jsonl", orient="records", lines=True, date_format="iso")
    catch_up(settings_for(stored.url, {"kind": "file", "path": str(path)}, entity="rack"))
    assert [(one.entity, sorted(one.series)) for one in stored.incidents()] == [("7", list("abc"))]


def test_what_a_webhook_and_alertmanager_hear(stored):
    """Readings come ten a second, and end now. Each entity has a fault of its own."""
    columns = {f"web/m{n}": n for n in range(12)} | {f"db/m{n}": 12 + n for n in range(12)}
    columns |= {"frozen": 24, "flapping": 25, "stopping": 26}
    values = noise(27, 1500)
    values[900, 0] += 40
    values[1000:1003, 14:19] += 40
    values[1100:1300, 24] = values[1099, 24]
    values[1200:1260:2, 25] = 70
    values[1080:1100, 26], values[1100:, 26] = 500, np.nan
    rows = batch(values, list(columns))
    rows = replace(rows, times=time.time_ns() + (rows.times - rows.times[-1]) // 600)
    source = MemorySource()
    with Webhook() as team, Webhook() as behind, Alertmanager(behind.url) as am:
        receivers = [
            {"name": "team", "kind": "webhook", "url": team.url},
            {"name": "am", "kind": "alertmanager", "url": am.url},
        ]
        notify = {"receivers": receivers, "group_wait": "10ms"}
        rules = [{"match": "flapping", "high": 60}]
        settings = settings_for(stored.url, notify=notify, series=rules)

        def heard():
            alerts = [alert for body in team.bodies for alert in body["alerts"]]
            return {alert["id"]: (alert["entity"], alert["incident"]) for alert in alerts}

        def firing():
            labels = [one["labels"] for one in am.firing()]
            return {one["alert_id"]: (one["entity"], one["incident"]) for one in labels}

        def is_told():
            due = {a.id: (a.entity, a.incident) for a in stored.alerts() if not a.minor}
            return "silent" in [a.kind for a in stored.alerts()] and heard() == firing() == due

        with running(settings, source) as service:
            source.put(rows)
            service.until(is_told, "the notifications")
    found = {one.entity: one for one in stored.incidents() if one.kind != "silent"}
    assert found["web"].severity == "info"
    assert found["web"].id not in [incident for _, incident in heard().values()]
    assert (found["db"].alerts, found["frozen"].kind, found["flapping"].alerts) == (5, "stuck", 1)
    assert len({one for one in heard().values() if one[0] in ("db", "flapping")}) == 2
    stopping = [alert for alert in stored.alerts() if alert.series == "stopping"]
    assert [(alert.kind == "silent", alert.end) for alert in stopping] == [
        (False, None),
        (True, None),
    ]
    listed = {one["id"]: one for body in team.bodies for one in body["incidents"]}
    assert listed[found["db"].id]["summary"].startswith("5 series moved")


def test_two_thousand_sensors_that_stop_are_one_incident_in_alertmanager_too(stored):
    values = noise(2000, 5)
    rows = batch(values, [f"sensor-{n}" for n in range(2000)])
    rows = replace(rows, times=time.time_ns() + (rows.times - rows.times[-1]) // 600 - SECOND)
    source = MemorySource()
    with Webhook() as behind, Alertmanager(behind.url) as am:
        notify = {"receivers": [{"name": "am", "kind": "alertmanager", "url": am.url}]}
        with running(settings_for(stored.url, notify=notify, silent_after="1s"), source) as service:
            source.put(rows)
            service.until(lambda: len(am.firing()) == 2000, "the alerts")
            labels = {one["labels"]["incident"] for one in am.firing()}
    (found,) = stored.incidents()
    assert labels == {found.id} and found.summary.startswith("2,000 entities went silent.")


def test_finding_and_triage(either):
    values = noise(24, 1700)
    values[800, 0] += 30
    values[AT : AT + 2, 13:16] += 30
    values[AT + 1 :, 12] += 100
    rows = batch(values, [f"web-{n // 12}/m{n}" for n in range(24)])
    run_through(settings_for(either.url), rows)
    blip, fault = either.incidents()
    with open_store(either.url) as store:

        def found(**wanted):
            some = queries.find_incidents(store, IncidentFilter(**wanted), None)
            assert queries.count_incidents(store, IncidentFilter(**wanted)) == len(some)
            return [one.incident for one in some]

        assert found() == [fault, blip] and found(entity="web-0") == found(state="ended") == [blip]
        for wanted in ({"severity": "warning"}, {"state": "pressing"}, {"text": "WEB-1 m14"}):
            assert found(**wanted) == [fault]
        assert found(series="web-1/m15") == found(since=nanoseconds(when(AT))) == [fault]
        assert queries.find_incidents(store, IncidentFilter(), 1, 1)[0].incident == blip
        assert queries.open_incidents_by_severity(store) == {"info": 0, "warning": 0, "critical": 1}
        assert queries.get_incident(store, "no\0thing") is None

        queries.acknowledge_incident(store, fault.id, "ann")
        queries.add_incident_note(store, fault.id, "A deploy")
        queries.give_incident_verdict(store, blip.id, False)
        detail = queries.get_incident(store, fault.id)
        assert (detail.acknowledged_by, detail.notes[0].text) == ("ann", "A deploy")
        assert [part.series for part in detail.series] == list(fault.series)
        steps = [(one.severity, one.time) for one in detail.escalations]
        assert steps == [
            ("warning", nanoseconds(when(AT))),
            ("critical", nanoseconds(fault.escalated)),
        ]
        assert found(verdict="false") == found(state="unacknowledged") == [blip]
        assert count_alerts(store, AlertFilter(incident=fault.id, state="acknowledged")) == 4

        assert (fault.state, fault.end) == ("settled", None)
        queries.accept_incident(store, fault.id, "ann")
        assert not found(state="open")


def test_a_kept_tally_gives_the_row_of_one_that_is_read_afresh(either, monkeypatch):
    """Two writers take turns at a growing widespread incident, and some steps are rolled back."""
    monkeypatch.setattr(incidents, "_LARGE", 2)
    random, reads, read = np.random.default_rng(0), [], incidents.read_members
    monkeypatch.setattr(incidents, "read_members", lambda c, ids: reads.extend(ids) or read(c, ids))

    def changed(number):
        time = instant(ORIGIN + number % 7 * SECOND)
        return Alert(
            id=f"a{number}",
            series=f"h{number // 2}/m{number}",
            monitor="plant",
            entity=f"h{number // 2}",
            incident=f"i{number // 2}",
            summary="Rose.",
            kind="spike",
            detector="forecast",
            start=time,
            raised=time,
            severity=str(random.choice(["warning", "critical"])),
            score=random.uniform(1, 9),
            end=time if number and random.random() < 0.5 else None,
        )

    with open_store(either.url) as first, open_store(either.url) as second:
        for step in range(40):
            store = second if step % 10 == 9 else first
            alerts = [changed(n) for n in {2 * step, 2 * step + 1, int(random.integers(step + 1))}]
            stirred = Involvement(f"i{step}", f"h{step}/other", ORIGIN, 5 + step / 5, False)
            with store.write() as connection:
                save_alerts(store, connection, alerts, [stirred])
                if step % 7 == 6:
                    connection.rollback()
            for stored in queries.find_incidents(store, IncidentFilter(), None):
                with store.read() as connection:
                    ((id_, *members),) = read(connection, [stored.incident.id])
                assert stored.incident == Tally(*members).incident(id_)
    (whole,) = either.incidents()
    assert whole.entities > 30 and 1 < reads.count(whole.id) < 15
