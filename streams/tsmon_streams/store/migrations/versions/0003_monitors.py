"""Who lists which monitor, of what kind; and alerts that ended because their monitor did."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    withdrawn = sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("alerts", withdrawn)
    op.create_table(
        "monitors",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text),
        sa.Column("shared", sa.Boolean),
        sa.Column("withdrawn", sa.JSON, nullable=False),
    )
    op.create_table(
        "listings",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("worker", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("origin", sa.Text),
        sa.Column("removed", sa.Boolean, nullable=False),
    )
