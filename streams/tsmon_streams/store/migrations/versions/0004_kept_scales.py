"""Version 0.1.0 dropped the units in messages, so the monitors that it stored keep their scale."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    keeps_scale = sa.Column("keeps_scale", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("monitors", keeps_scale)
    op.execute("""
        INSERT INTO monitors (name, withdrawn, keeps_scale)
        SELECT monitor, '[]', TRUE FROM partitions
        WHERE monitor NOT IN (SELECT name FROM monitors) GROUP BY monitor
    """)
