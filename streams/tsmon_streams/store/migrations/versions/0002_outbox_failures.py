"""The outbox keeps what was refused, and what each receiver knows an alert by."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("first_sent", sa.BigInteger))
    op.add_column("outbox", sa.Column("labels", sa.JSON))
    op.create_index("outbox_by_status", "outbox", ["status", "receiver"])
    op.execute("UPDATE outbox SET first_sent = created WHERE sent IS NOT NULL")
    op.execute(
        "UPDATE outbox SET status = 'failed' "
        "WHERE status = 'skipped' AND detail LIKE 'It answered with status %'"
    )
    # Alertmanager knows an alert by the kind that it was last sent with, and that may yet change.
    to_json = "json_object" if op.get_bind().dialect.name == "sqlite" else "json_build_object"
    op.execute(f"""
        UPDATE outbox SET labels = (
            SELECT {to_json}('alertname', kind, 'severity', severity)
            FROM alerts WHERE alerts.id = outbox.alert_id
        ) WHERE event = 'raised' AND due IS NOT NULL
          AND (sent IS NOT NULL OR message_key IS NOT NULL)
    """)
