"""The tables of release 0.1.0. Stores hold them, so this file never changes."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_KEY, _REQUIRED = {"primary_key": True}, {"nullable": False}
_OPTIONAL = {"nullable": True}

# Each table's columns, in order, as runs of one type.
_TABLES: dict[str, list[tuple[str, Any, dict[str, Any]]]] = {
    "alerts": [
        ("id", Text, _KEY),
        ("monitor series kind severity", Text, _REQUIRED),
        ("start raised", BigInteger, _REQUIRED),
        ("end", BigInteger, _OPTIONAL),
        ("score observed expected_low expected_high", Double, _OPTIONAL),
        ("detector summary", Text, _REQUIRED),
        ("timed", Boolean, _REQUIRED),
        ("shape", Text, _OPTIONAL),
        ("shape_distance", Double, _OPTIONAL),
        ("muted", Boolean, _REQUIRED),
        ("event_id", Text, _OPTIONAL),
        ("stored", BigInteger, _REQUIRED),
        ("acknowledged", BigInteger, _OPTIONAL),
        ("acknowledged_by", Text, _OPTIONAL),
        ("verdict", Boolean, _OPTIONAL),
        ("note shape_name", Text, _OPTIONAL),
        ("parts", JSON, _REQUIRED),
        ("window_onset", Integer, _REQUIRED),
        ("window", LargeBinary, _REQUIRED),
    ],
    "blocks": [
        ("id", _SERIAL, _KEY),
        ("monitor", Text, _REQUIRED),
        ("partition level bucket", Integer, _REQUIRED),
        ("first_time last_time", BigInteger, _REQUIRED),
        ("points", Integer, _REQUIRED),
        ("data", LargeBinary, _REQUIRED),
    ],
    "series": [
        ("monitor name", Text, _KEY),
        ("partition", Integer, _REQUIRED),
        ("other_partition", Integer, _OPTIONAL),
        ("points last_time", BigInteger, _REQUIRED),
        ("learning silent", Boolean, _REQUIRED),
    ],
    "partitions": [
        ("monitor", Text, _KEY),
        ("partition", Integer, _KEY),
        ("owner", Text, _OPTIONAL),
        ("epoch step checkpoint", BigInteger, _REQUIRED),
        ("positions", JSON, _REQUIRED),
        ("feedback", BigInteger, _REQUIRED),
        ("newest", BigInteger, _OPTIONAL),
        ("updated", BigInteger, _REQUIRED),
        ("source", Text, _OPTIONAL),
        ("lag", BigInteger, _OPTIONAL),
        ("caught_up", Boolean, _REQUIRED),
        ("counts", JSON, _REQUIRED),
    ],
    "state": [
        ("monitor", Text, _KEY),
        ("partition", Integer, _KEY),
        ("key", Text, _KEY),
        ("step", BigInteger, _KEY),
        ("data", LargeBinary, _OPTIONAL),
    ],
    "journal": [
        ("monitor", Text, _KEY),
        ("partition", Integer, _KEY),
        ("step", BigInteger, _KEY),
        ("data", LargeBinary, _REQUIRED),
    ],
    "rejected": [
        ("id", _SERIAL, _KEY),
        ("monitor", Text, _REQUIRED),
        ("stored", BigInteger, _REQUIRED),
        ("kind reason", Text, _REQUIRED),
        ("place series", Text, _OPTIONAL),
        ("time", BigInteger, _OPTIONAL),
        ("payload", LargeBinary, _OPTIONAL),
    ],
    "feedback": [
        ("id", _SERIAL, _KEY),
        ("monitor", Text, _REQUIRED),
        ("time created", BigInteger, _REQUIRED),
        ("alert_id", Text, _REQUIRED),
        ("verdict", Boolean, _OPTIONAL),
        ("shape_name mute_series", Text, _OPTIONAL),
    ],
    "silences": [
        ("id", _SERIAL, _KEY),
        ("monitor", Text, _OPTIONAL),
        ("series", Text, _REQUIRED),
        ("starts ends", BigInteger, _REQUIRED),
        ("comment author", Text, _OPTIONAL),
    ],
    "outbox": [
        ("receiver alert_id event", Text, _KEY),
        ("partition", Integer, _REQUIRED),
        ("created", BigInteger, _REQUIRED),
        ("status", Text, _REQUIRED),
        ("detail", Text, _OPTIONAL),
        ("due", BigInteger, _OPTIONAL),
        ("attempts", Integer, _REQUIRED),
        ("message_key", Text, _OPTIONAL),
        ("sent", BigInteger, _OPTIONAL),
    ],
    "workers": [
        ("id", Text, _KEY),
        ("host", Text, _REQUIRED),
        ("pid", Integer, _REQUIRED),
        ("started heartbeat", BigInteger, _REQUIRED),
        ("stopped", BigInteger, _OPTIONAL),
        ("problem", Text, _OPTIONAL),
    ],
    "duties": [("name", Text, _KEY), ("owner", Text, _REQUIRED)],
    "notices": [
        ("monitor message", Text, _KEY),
        ("kind", Text, _REQUIRED),
        ("stored", BigInteger, _REQUIRED),
    ],
}


def upgrade() -> None:
    for table, runs in _TABLES.items():
        columns = [
            sa.Column(name, kind, **role) for names, kind, role in runs for name in names.split()
        ]
        op.create_table(table, *columns, sqlite_autoincrement=table in ("blocks", "feedback"))
    _index("alerts_by_time", "raised severity timed")
    _index("alerts_by_kind", "kind raised")
    _index("alerts_named", "raised", where="shape_name IS NOT NULL")
    _index("alerts_by_series", "monitor series raised")
    _index("alerts_by_end", "end severity")
    _index("blocks_by_bucket", "monitor level bucket last_time first_time points")
    _index("series_split", "monitor", where="other_partition IS NOT NULL")
    _index("rejected_by_time", "stored")
    _index("rejected_by_kind", "kind id")
    _index("outbox_by_due", "receiver due")


def _index(name: str, columns: str, where: str | None = None) -> None:
    table, only = name.partition("_")[0], sa.text(where) if where else None
    op.create_index(name, table, columns.split(), sqlite_where=only, postgresql_where=only)
