"""A fault in a receiver's thread, or in the retention's, stops nothing."""

from tests.parts import free_port
from tests.streams.running import ORIGIN, reading, running, settings_for
from tsmon_streams.notify.dispatch import Dispatcher
from tsmon_streams.sources.memory import MemorySource
from tsmon_streams.worker import retention


def test_jobs_that_raise_are_reported_and_start_again(stored, monkeypatch):
    calls = {"deliver": 0, "expire": 0}

    def failing_once(name):
        def job(*_, **__):
            calls[name] += 1
            if calls[name] == 1:
                raise KeyError("a secret")
            return []

        return job

    monkeypatch.setattr(Dispatcher, "deliver", failing_once("deliver"))
    monkeypatch.setattr(retention, "expire", failing_once("expire"))
    notify = {
        "receivers": [{"name": "team", "kind": "webhook", "url": f"http://127.0.0.1:{free_port()}"}]
    }
    settings = settings_for(stored.url, service={"retention": "7d"}, notify=notify)
    with running(settings, source := MemorySource()) as service:
        service.until(lambda: min(calls.values()) > 1, "both jobs to start again")
        source.put(reading("a", ORIGIN, 1))
        service.until(stored.points, "the reading")
    assert ["KeyError" in one and "secret" not in one for one in stored.notices()] == [True] * 2
