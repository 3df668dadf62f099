"""One `[[monitors]]` table."""

from typing import Any

from tsmon.engine.settings import SeriesSettings
from tsmon.io.fields import Fields
from tsmon.monitors.labels import LabelSettings


class MonitorSettings(SeriesSettings, frozen=True, kw_only=True):
    source: dict[str, Any] | None = None  # the service checks this table
    fields: Fields = Fields()
    labels: LabelSettings | None = None
