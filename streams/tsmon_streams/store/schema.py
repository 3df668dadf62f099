"""The tables. Every time is in nanoseconds since 1970, UTC. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)

REVISION = "0013"
WHOLE = -1  # the partition of a monitor that has a single owner, and of loaded history


class UserText(TypeDecorator[str]):
    """Any text. PostgreSQL refuses NUL, and neither database takes half a surrogate pair."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "\ufffd")


def _serial() -> Column[Any]:
    # SQLite numbers rows itself only where the type is spelt INTEGER.
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


metadata = MetaData()

alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("monitor", UserText, nullable=False),
    Column("series", UserText, nullable=False),
    Column("kind", Text, nullable=False),
    Column("severity", Text, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("raised", BigInteger, nullable=False),
    Column("end", BigInteger),
    Column("score", Double),
    Column("observed", Double),
    Column("expected_low", Double),
    Column("expected_high", Double),
    Column("detector", UserText, nullable=False),
    Column("summary", UserText, nullable=False),
    Column("timed", Boolean, nullable=False),
    Column("shape", UserText),  # carried over from a look-alike
    Column("shape_distance", Double),
    Column("muted", Boolean, nullable=False),
    Column("event_id", UserText),
    Column("stored", BigInteger, nullable=False),  # by the wall clock
    # People write these five, and the worker never does.
    Column("acknowledged", BigInteger),
    Column("acknowledged_by", UserText),
    Column("verdict", Boolean),
    Column("note", UserText),
    Column("shape_name", UserText),
    Column("parts", JSON, nullable=False),
    Column("window_onset", Integer, nullable=False),
    Column("window", LargeBinary, nullable=False),  # little-endian float64
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    Column("escalated", Boolean, nullable=False, server_default=false()),
    Column("settled", BigInteger),
    Column("accepted", BigInteger),  # by the wall clock; from then on the worker changes nothing
    Column("runbook", Text),
    Column("alert_labels", JSON),
    Column("muted_by", Text),
    Column("entity", UserText),
    Column("incident", Text),
    Column("interval", BigInteger),
    Column("promoted", BigInteger),
    Column("escalated_at", BigInteger),
    Column("minor", Boolean, nullable=False, server_default=false()),
    Index("alerts_by_incident", "incident"),
    Index("alerts_by_time", "raised", "severity", "timed"),
    Index("alerts_by_kind", "kind", "raised"),
    Index(
        "alerts_named",
        "raised",
        sqlite_where=text("shape_name IS NOT NULL"),
        postgresql_where=text("shape_name IS NOT NULL"),
    ),
    Index("alerts_by_series", "series", "monitor", "raised"),
    Index("alerts_by_end", "end", "severity"),
)

# Every column but the last two follows from the alerts and `involvement`: see incidents.py.
incidents = Table(
    "incidents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("monitor", UserText, nullable=False),
    Column("entity", UserText, nullable=False),
    Column("entities", Integer, nullable=False),
    Column("severity", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("start", BigInteger, nullable=False),
    Column("raised", BigInteger, nullable=False),
    Column("escalated", BigInteger),
    Column("end", BigInteger),
    Column("alerts", Integer, nullable=False),
    Column("series", JSON),  # null for an alert from before incidents, whose series is `entity`
    Column("first", UserText),
    Column("kind", Text, nullable=False),
    Column("lead", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("summary", UserText, nullable=False),
    Column("timed", Boolean, nullable=False),
    Column("interval", BigInteger, nullable=False),
    Column("part_of", Text),  # the widespread incident that has taken its alerts over
    Column("opened", BigInteger),  # when its first stored alert was raised; it never changes
    Column("stamp", BigInteger),  # random, by which a writer knows that the row is as it left it
    Index("incidents_by_time", "raised"),
    Index("incidents_by_opening", "opened"),
    Index("incidents_by_end", "end", "severity"),
    Index("incidents_by_entity", "entity", "raised"),
    Index(
        "incidents_by_whole",
        "part_of",
        sqlite_where=text("part_of IS NOT NULL"),
        postgresql_where=text("part_of IS NOT NULL"),
    ),
)

involvement = Table(
    "involvement",
    metadata,
    Column("incident", Text, primary_key=True),
    Column("series", UserText, primary_key=True),
    Column("first", BigInteger, nullable=False),
    Column("score", Double, nullable=False),
    Column("lasting", Boolean, nullable=False),
)

# Points, many to a row: see blocks.py.
blocks = Table(
    "blocks",
    metadata,
    _serial(),
    Column("monitor", UserText, nullable=False),
    Column("partition", Integer, nullable=False),
    Column("level", Integer, nullable=False),
    Column("bucket", Integer, nullable=False),
    Column("first_time", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("points", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("blocks_by_bucket", "monitor", "level", "bucket", "last_time", "first_time", "points"),
    sqlite_autoincrement=True,
)

# Where blocks from before revision 0012 are yet to be packed: see conversion.py.
unconverted = Table(
    "unconverted",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("level", Integer, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("first_id", BigInteger, nullable=False),
)

series = Table(
    "series",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("name", UserText, primary_key=True),
    Column("partition", Integer, nullable=False),
    Column("other_partition", Integer),  # set if it has arrived on two, which splits its learning
    Column("points", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("learning", Boolean, nullable=False),
    Column("silent", Boolean, nullable=False),
    Index(
        "series_split",
        "monitor",
        sqlite_where=text("other_partition IS NOT NULL"),
        postgresql_where=text("other_partition IS NOT NULL"),
    ),
)

partitions = Table(
    "partitions",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("owner", Text),
    Column("epoch", BigInteger, nullable=False),  # rises with each new owner
    Column("step", BigInteger, nullable=False),  # the last one committed
    Column("checkpoint", BigInteger, nullable=False),  # the step that `state` has reached
    Column("positions", JSON, nullable=False),  # where to read on, by the source's own parts
    Column("feedback", BigInteger, nullable=False),  # the last feedback id passed on
    Column("newest", BigInteger),  # event time
    Column("updated", BigInteger, nullable=False),
    Column("source", UserText),
    Column("lag", BigInteger),  # messages, or bytes of a file; null while unknown
    Column("caught_up", Boolean, nullable=False),
    Column("counts", JSON, nullable=False),  # readings by fate
)

# A key's value is in its row of the highest step up to the partition's checkpoint.
state = Table(
    "state",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("key", UserText, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("data", LargeBinary),
)

# Each step's inputs since the checkpoint. With `state`, they give the state at `positions`.
journal = Table(
    "journal",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

rejected = Table(
    "rejected",
    metadata,
    _serial(),
    Column("monitor", UserText, nullable=False),
    Column("stored", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),  # undecodable, future, late, duplicate, refused or failed
    Column("reason", UserText, nullable=False),
    Column("place", UserText),  # such as "sensors[2] offset 1041"
    Column("series", UserText),
    Column("time", BigInteger),
    Column("payload", LargeBinary),
    Index("rejected_by_time", "stored"),
    Index("rejected_by_kind", "kind", "id"),
)

feedback = Table(
    "feedback",
    metadata,
    _serial(),
    Column("monitor", UserText, nullable=False),
    Column("time", BigInteger, nullable=False),  # the event time from which it counts
    Column("created", BigInteger, nullable=False),
    Column("alert_id", Text, nullable=False),
    Column("verdict", Boolean),  # in a row with no name; null takes the verdict back
    Column("shape_name", UserText),  # empty takes the name off
    Column("mute_series", UserText),
    sqlite_autoincrement=True,
)

silences = Table(
    "silences",
    metadata,
    _serial(),
    Column("monitor", UserText),  # null for every monitor
    Column("series", UserText, nullable=False),  # a shell pattern; see glob.escape for one name
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    Column("comment", UserText),
    Column("author", UserText),
)

outbox = Table(
    "outbox",
    metadata,
    Column("receiver", UserText, primary_key=True),
    Column("alert_id", Text, primary_key=True),
    Column("event", Text, primary_key=True),  # see notification.Event
    Column("partition", Integer, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("status", Text, nullable=False),  # pending, held, sent, skipped or failed
    Column("detail", UserText),  # the last error, or why it is held or was skipped
    Column("due", BigInteger),  # when to look at it next; null once nothing is left to do
    Column("attempts", Integer, nullable=False),
    Column("message_key", Text),  # of the message being sent, so that a retry repeats it
    Column("sent", BigInteger),
    Column("first_sent", BigInteger),
    Column("labels", JSON(none_as_null=True)),  # by which the receiver knows the alert
    Index("outbox_by_due", "receiver", "due"),
    Index("outbox_by_status", "status", "receiver"),
)

# Points that a remote-write receiver has yet to get: see exports.py.
export_queue = Table(
    "export_queue",
    metadata,
    _serial(),
    Column("receiver", UserText, nullable=False),
    Column("monitor", UserText, nullable=False),
    Column("stored", BigInteger, nullable=False),
    Column("points", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),  # as in `blocks`
    Index("export_queue_by_receiver", "receiver", "id", "points", "stored"),
    sqlite_autoincrement=True,
)

export_positions = Table(
    "export_positions",
    metadata,
    Column("receiver", UserText, primary_key=True),
    Column("page", JSON, nullable=False),  # ids in `export_queue`
    Column("requests_sent", Integer, nullable=False),
    Column("problem", UserText),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("host", UserText, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("started", BigInteger, nullable=False),
    Column("heartbeat", BigInteger, nullable=False),
    Column("stopped", BigInteger),
    Column("problem", UserText),  # what it is waiting for, or why it stopped
)

# Each monitor as it last ran.
monitors = Table(
    "monitors",
    metadata,
    Column("name", UserText, primary_key=True),
    Column("kind", Text),
    Column("shared", Boolean),  # whether workers share it out by partition
    Column("withdrawn", JSON, nullable=False),  # ids of the alerts to open again if it comes back
    Column("keeps_scale", Boolean, nullable=False, server_default=false()),  # see `Fields`
)

# The rules by which each monitor has judged its series: see rules.py.
rules = Table(
    "rules",
    metadata,
    _serial(),
    Column("monitor", UserText, nullable=False),
    Column("after", BigInteger),  # the event time that the monitor had reached; null at its start
    Column("kind", Text, nullable=False),
    Column("settings", UserText, nullable=False),  # TOML
    sqlite_autoincrement=True,
)

# The monitors in each worker's settings.
listings = Table(
    "listings",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("worker", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("shared", Boolean, nullable=False),
    Column("origin", UserText),  # the host and the path of the settings
    Column("removed", Boolean, nullable=False),  # those settings no longer hold it
)

# Jobs that one worker does for all: a single-owner monitor, a receiver, retention.
duties = Table(
    "duties",
    metadata,
    Column("name", UserText, primary_key=True),
    Column("owner", Text, nullable=False),
)

# What an operator should know of, such as offsets that retention removed before they were read.
notices = Table(
    "notices",
    metadata,
    Column("monitor", UserText, primary_key=True),
    Column("message", UserText, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("stored", BigInteger, nullable=False),
)
