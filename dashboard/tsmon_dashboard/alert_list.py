"""The table of alerts that several pages show."""

from collections.abc import Sequence

from tsmon_dashboard.links import Cell, address, show_table
from tsmon_dashboard.visit import current
from tsmon_dashboard.words import label
from tsmon_streams.store.queries_alerts import StoredAlert

COLUMNS = ("Severity", "Series", "Raised", "Kind", "What happened", "State")


def state(stored: StoredAlert) -> str:
    marks = ["Open" if stored.alert.end is None else "Ended"]
    if stored.acknowledged is not None:
        marks.append("acknowledged")
    if stored.verdict is not None:
        marks.append("real" if stored.verdict else "false alarm")
    if stored.alert.muted:
        marks.append("muted")
    return ", ".join(marks)


def alert_link(stored: StoredAlert) -> Cell:
    return Cell(stored.alert.series, "name", address("alert", id=stored.alert.id))


def show_alerts(key: str, found: Sequence[StoredAlert], ticks: bool = False) -> list[str]:
    """Each row leads to its alert. With `ticks`, the ids of the ticked alerts come back."""
    ids = [stored.alert.id for stored in found] if ticks else None
    return show_table(key, COLUMNS, map(_row, found), ids)


def _row(stored: StoredAlert) -> list[Cell | str]:
    alert = stored.alert
    return [
        Cell(label(alert.severity), alert.severity),
        alert_link(stored),
        Cell(current().clock(alert.timed).text(alert.raised), "short"),
        label(alert.kind) + (f" “{stored.shape}”" if stored.shape else ""),
        alert.summary,
        state(stored),
    ]
