"""A worker that froze while it held a partition's row in PostgreSQL."""

import pytest
from psycopg import OperationalError

from tests.parts import wait_for
from tests.servers.postgres import shared_postgres
from tsmon_streams.store import database, open_store
from tsmon_streams.store.database import StoreUnavailable
from tsmon_streams.store.partitions import Claim


def test_a_writer_frozen_inside_a_batch_of_statements_loses_its_locks(monkeypatch):
    monkeypatch.setattr(database, "_FROZEN_SECONDS", 1)
    url = shared_postgres().new_database()
    with open_store(url) as frozen, open_store(url) as successor:
        Claim(frozen, "plant", 0, "first")
        pooled = frozen.engine.raw_connection()
        pooled.detach()
        # A pipeline with no closing sync, which the server does not count as idle.
        wire = pooled.dbapi_connection.pgconn
        wire.enter_pipeline_mode()
        wire.send_query_params(b"UPDATE partitions SET step = 99", None)
        wire.send_flush_request()
        wire.flush()
        assert wire.get_result().command_tuples == 1

        refusals = []

        def claim():
            try:
                return Claim(successor, "plant", 0, "second")
            except StoreUnavailable as error:
                refusals.append(str(error))

        assert wait_for(claim, "the partition", 60).step == 0
        assert "lock timeout" in refusals[0]
        with pytest.raises(OperationalError):
            for _ in range(3):  # the server's farewell comes before the end of the stream
                wire.consume_input()
        wire.finish()
