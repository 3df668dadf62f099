from types import SimpleNamespace

import pytest

from tests.streams.notify.timeline import HOOK, Timeline
from tsmon.options import convert
from tsmon_streams.notify.settings import NotifySettings
from tsmon_streams.store import open_store, outbox, queries_triage


@pytest.fixture
def timeline(stored, monkeypatch):
    stores = []

    def start(receiver=(), url=stored.url, **notify):
        stores.append(open_store(url))
        table = {"receivers": [HOOK | dict(receiver)], **notify}
        line = Timeline(stores[-1], convert(table, NotifySettings), real="url" in receiver)
        for module in (outbox, queries_triage):
            monkeypatch.setattr(module, "time", SimpleNamespace(time_ns=lambda: line.now))
        return line

    yield start
    for store in stores:
        store.close()
