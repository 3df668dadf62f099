"""Alembic runs this, inside the transaction that `open_store` has begun."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="tsmon_version")
context.run_migrations()
