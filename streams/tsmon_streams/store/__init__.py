"""The SQL store: the same code on SQLite and PostgreSQL."""

from tsmon_streams.store.database import Store, open_store

__all__ = ["Store", "open_store"]
