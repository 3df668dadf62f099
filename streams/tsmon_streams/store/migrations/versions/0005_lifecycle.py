"""Alerts that escalate, settle and are accepted."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    escalated = sa.Column("escalated", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("alerts", escalated)
    op.add_column("alerts", sa.Column("settled", sa.BigInteger))
    op.add_column("alerts", sa.Column("accepted", sa.BigInteger))
