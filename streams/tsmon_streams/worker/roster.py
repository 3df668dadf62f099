"""This worker's list of monitors in the store, and its look-out for those that have no worker."""

import time
from collections.abc import Mapping

from tsmon_streams import logs
from tsmon_streams.store.monitors import Form, list_monitors, retire, unlisted_monitors
from tsmon_streams.store.workers import Membership

ABANDONED_SECONDS = 3600.0  # until then, a monitor's own worker may only be down
_LOOK_SECONDS = 10.0


class Roster:
    def __init__(self, member: Membership, origin: str | None) -> None:
        self._member, self._origin = member, origin
        self._unlisted_since: dict[str, float] = {}
        self._forms: Mapping[str, Form] | None = None  # until the store has them
        self._due = 0.0

    def change(self, forms: Mapping[str, Form]) -> None:
        self._forms, self._due = forms, 0.0

    def update(self) -> None:
        """Time counts only while this worker watches, so an outage of them all ends nothing."""
        if (now := time.monotonic()) < self._due:
            return
        if self._forms is not None:
            list_monitors(self._member, self._forms, self._origin)
            self._forms = None
        unlisted = unlisted_monitors(self._member.store)
        self._unlisted_since = {name: self._unlisted_since.get(name, now) for name in unlisted}
        for name, removed in unlisted.items():
            if removed or now - self._unlisted_since[name] >= ABANDONED_SECONDS:
                why = (
                    "the monitor was removed or renamed."
                    if removed
                    else "no worker runs its monitor."
                )
                if count := retire(self._member.store, name, why):
                    logs.warning("alerts withdrawn", monitor=name, alerts=count, reason=why)
        self._due = now + _LOOK_SECONDS
