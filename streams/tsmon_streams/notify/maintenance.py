"""A `[[notify.maintenance]]` table: a stretch of time, once or each week, that tells nobody."""

from datetime import UTC, datetime, time, timedelta
from fnmatch import fnmatchcase
from typing import Literal, get_args

from tsmon.alerts.alert import Alert
from tsmon.io.fields import zone_named
from tsmon.options import Duration, Options

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS = get_args(Day)


class Maintenance(Options, frozen=True, kw_only=True):
    length: Duration
    start: datetime | None = None  # for a single one
    at: time | None = None  # for one that recurs
    days: tuple[Day, ...] = _DAYS
    zone: str = "UTC"
    series: tuple[str, ...] = ("*",)
    monitors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        zone_named(self.zone)
        if (self.start is None) == (self.at is None):
            raise ValueError("give either `start`, a date and time, or `at`, a time of day")

    def concerns(self, alert: Alert) -> bool:
        of_monitor = not self.monitors or alert.monitor in self.monitors
        return of_monitor and any(fnmatchcase(alert.series, pattern) for pattern in self.series)

    def is_on(self, now: int) -> bool:
        seconds = now / 1e9
        return any(0 <= seconds - at.timestamp() < self.length.seconds for at in self._starts(now))

    def _starts(self, now: int) -> list[datetime]:
        zone = zone_named(self.zone)
        if self.start is not None:
            return [self.start if self.start.tzinfo else self.start.replace(tzinfo=zone)]
        assert self.at is not None
        today = datetime.fromtimestamp(now / 1e9, UTC).astimezone(zone).date()
        days = (today - timedelta(back) for back in range(8))
        return [datetime.combine(d, self.at, zone) for d in days if _DAYS[d.weekday()] in self.days]
