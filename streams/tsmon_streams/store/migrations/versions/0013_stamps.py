"""A stamp on each incident's row, so that a writer can keep a large one in memory."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("stamp", sa.BigInteger))
