"""Points are packed. This lists the plain blocks, which `conversion.py` rewrites bit by bit."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "unconverted",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("level", sa.Integer, primary_key=True),
        sa.Column("bucket", sa.Integer, primary_key=True),
        sa.Column("first_id", sa.BigInteger, nullable=False),
    )
    op.execute(
        "INSERT INTO unconverted SELECT monitor, level, bucket, min(id) FROM blocks "
        "GROUP BY monitor, level, bucket"
    )
