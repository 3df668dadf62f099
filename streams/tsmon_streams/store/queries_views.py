"""What the fleet, mode and machine monitors saw at their last checkpoint."""

from typing import TypeVar

import sqlalchemy as sa

from tsmon.monitors.views import VIEW_KEY, FleetView, MachinesView, ModesView, Spell, read_view
from tsmon_streams.store.database import Store
from tsmon_streams.store.schema import partitions, state

Kind = TypeVar("Kind", FleetView, MachinesView, ModesView)


def read_views(store: Store, kind: type[Kind]) -> list[tuple[str, Kind]]:
    """A monitor's name and its view, for each partition. The last one written comes last."""
    own = sa.and_(
        state.c.monitor == partitions.c.monitor,
        state.c.partition == partitions.c.partition,
        state.c.key == VIEW_KEY,
    )
    newest = sa.select(state.c.data).where(own).order_by(state.c.step.desc()).limit(1)
    query = sa.select(partitions.c.monitor, newest.scalar_subquery()).order_by(partitions.c.updated)
    views = [(monitor, read_view(data)) for monitor, data in store.rows(query) if data]
    return [(monitor, view) for monitor, view in views if isinstance(view, kind)]


def read_spells(store: Store) -> dict[tuple[str, str], list[Spell]]:
    """The latest modes, by monitor and series. One that changed partition has two histories."""
    histories = [
        ((monitor, name), spells)
        for monitor, view in read_views(store, ModesView)
        for name, spells in view.spells.items()
        if spells
    ]
    return dict(sorted(histories, key=lambda history: (history[0], history[1][-1].end)))
