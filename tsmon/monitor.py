"""A monitor for your own loop: arrays in, alerts out."""

from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Ints, as_floats, as_ints
from tsmon.batch import Batch
from tsmon.engine.processor import Fate, Outcome, ShapeName, Snapshot, Status
from tsmon.errors import InputError
from tsmon.factorise import factorise
from tsmon.monitors.build import build_processor
from tsmon.monitors.labels import verdict_on
from tsmon.settings import Config, load_settings

_OPEN_KEY, _MUTED_KEY = "monitor/open", "monitor/muted"
_REMEMBERED = 2000  # alerts


class Monitor:
    """Learns each series as its points arrive, and raises one alert a fault.

    Args:
        config: A settings file's path, or a dictionary of a whole file or of one monitor.

    Attributes:
        latest: The last call's scores and expected ranges, and every change to an alert.

    Example:
        >>> times = np.datetime64("2026-01-01T00:00") + np.arange(1000)
        >>> values = np.r_[np.full(999, 7.0), 70]
        >>> [alert.summary for alert in Monitor().process(["boiler"] * 1000, times, values)]
        ['Rose to 70, 10 times the usual 7.']
    """

    def __init__(self, config: Config = None) -> None:
        monitors = load_settings(config).monitors
        if len(monitors) > 1:
            raise InputError(f"a Monitor runs one monitor, and these settings have {len(monitors)}")
        self._settings = monitors[0]
        self._processor = build_processor(self._settings)
        self._open: set[str] = set()  # ids, to tell a new alert from news of an old one
        self._muted: set[str] = set()  # those of them that are news again if they stop being muted
        self._changed: OrderedDict[str, Alert] = OrderedDict()  # the latest alerts, as they stand
        self.latest = Outcome()

    def process(self, series: ArrayLike, times: ArrayLike, values: ArrayLike) -> list[Alert]:
        """Score readings, and learn them.

        Args:
            series: Each reading's series, or one name for them all.
            times: Each reading's time, as datetime64 in UTC.
            values: The readings. NaN is a missing one.

        Returns:
            The alerts that were raised. A muted alert is returned again if it stops being muted.

        Example:
            >>> monitor = Monitor({"high": 90})
            >>> noon = np.datetime64("2026-03-02T12:00")
            >>> alerts = monitor.process(["boiler", "tank"], [noon, noon], [95, 20])
            >>> [(alert.series, alert.kind, alert.severity) for alert in alerts]
            [('boiler', 'limit', 'critical')]
        """
        try:
            points = as_floats(values)
        except (TypeError, ValueError) as error:
            raise InputError(f"values must be numbers: {error}") from None
        clock = _as_nanoseconds(times)
        names, codes = factorise([series] * len(clock) if isinstance(series, str) else series)
        if not points.shape == clock.shape == codes.shape or points.ndim != 1:
            raise InputError(
                "series, times and values must be flat arrays of one length; "
                f"their shapes are {codes.shape}, {clock.shape} and {points.shape}"
            )
        raised = self._raised(self._processor.process(Batch(names, codes, clock, points[:, None])))
        if (self.latest.points.fates == int(Fate.REFUSED)).any():
            raise InputError(
                f"more than max_series = {self._settings.max_series:,} series. "
                "The others were scored, and their alerts are in `latest`"
            )
        return raised

    def tick(self, now: np.datetime64) -> list[Alert]:
        """Say that event time has reached `now`, so that series which stopped are noticed.

        Args:
            now: The event time, in UTC.

        Returns:
            The alerts that were raised.

        Example:
            >>> monitor = Monitor({"silent_after": "5m"})
            >>> noon = np.datetime64("2026-03-02T12:00")
            >>> monitor.process("boiler", noon + np.arange(3), [70, 71, 70])
            []
            >>> [alert.kind for alert in monitor.tick(noon + 60)]
            ['silent']
        """
        return self._raised(self._processor.tick(nanoseconds(now)))

    def flush(self) -> list[Alert]:
        """Release the points that `allowed_lateness`, or a clock shared by series, holds back.

        Returns:
            The alerts that those points raised.

        Example:
            >>> monitor = Monitor({"high": 90, "allowed_lateness": "1h"})
            >>> monitor.process("boiler", [np.datetime64("2026-03-02T12:00")], [95])
            []
            >>> [alert.kind for alert in monitor.flush()]
            ['limit']
        """
        return self._raised(self._processor.flush())

    def name_shape(self, alert: Alert, name: str, mute_series: str | None = None) -> None:
        """Give a name that later alerts carry if they look like this one.

        Args:
            alert: An alert that this monitor raised.
            name: What to call its shape. An empty name takes the name off.
            mute_series: A pattern, such as "pump-*". Look-alikes on those series are muted too.

        Example:
            >>> times = np.datetime64("2026-01-01T00:00") + np.arange(2000)
            >>> values = np.tile(np.r_[np.full(900, 7.0), 70, np.full(99, 7.0)], 2)
            >>> monitor = Monitor()
            >>> (first,) = monitor.process("boiler", times[:1000], values[:1000])
            >>> monitor.name_shape(first, "ignition")
            >>> (second,) = monitor.process("boiler", times[1000:], values[1000:])
            >>> monitor.latest.alerts[-1].shape  # by its end, the whole shape has been seen
            'ignition'
        """
        self._processor.tell(ShapeName(self._now(alert), name, self._whole(alert), mute_series))

    def give_verdict(self, alert: Alert, real: bool | None) -> None:
        """Say whether an alert was real.

        Args:
            alert: An alert that this monitor raised.
            real: After False, look-alikes on its series that are no larger are muted, as `info`.
                True keeps its look-alikes from being muted, and None takes the verdict back.

        Example:
            >>> times = np.datetime64("2026-01-01T00:00") + np.arange(2000)
            >>> values = np.tile(np.r_[np.full(900, 7.0), 70, np.full(99, 7.0)], 2)
            >>> monitor = Monitor()
            >>> (first,) = monitor.process("boiler", times[:1000], values[:1000])
            >>> monitor.give_verdict(first, real=False)
            >>> [alert.muted for alert in monitor.process("boiler", times[1000:], values[1000:])]
            [True]
        """
        now, real = self._now(alert), None if real is None else bool(real)
        if given := verdict_on(self._whole(alert), real, now):
            self._processor.tell(given)

    def _now(self, alert: Alert) -> int:
        return int(self.status().last_times.max(initial=nanoseconds(alert.raised)))

    def _whole(self, alert: Alert) -> Alert:
        """`process` gives an alert as it was raised, and it may have ended since."""
        return self._changed.get(alert.id, alert)

    def _raised(self, outcome: Outcome) -> list[Alert]:
        self.latest, raised = outcome, []
        for alert in outcome.alerts:
            is_new = alert.id not in self._open and alert.promoted is None
            if is_new or (alert.id in self._muted and not alert.muted):
                raised.append(alert)
            if alert.muted and alert.end is None:
                self._muted.add(alert.id)
            else:
                self._muted.discard(alert.id)
            self._changed[alert.id] = alert
            if len(self._changed) > _REMEMBERED:
                self._changed.popitem(last=False)
            if alert.end is None:
                self._open.add(alert.id)
            else:
                self._open.discard(alert.id)
        return raised

    def status(self) -> Status:
        """Each series' count of points and last time, and whether it is learning or silent.

        Returns:
            The columns `names`, `points`, `last_times` (in nanoseconds), `learning` and `silent`.

        Example:
            >>> monitor = Monitor()
            >>> monitor.process("boiler", [np.datetime64("2026-03-02T12:00")], [70])
            []
            >>> status = monitor.status()
            >>> list(status.names), status.points.tolist(), status.learning.tolist()
            (['boiler'], [1], [True])
        """
        return self._processor.status()

    def snapshot(self) -> Snapshot:
        """All that was learnt, as bytes by key. It holds no pickle.

        Returns:
            What `restore` takes. Keep it in any store of keys and bytes.

        Example:
            >>> monitor = Monitor()
            >>> monitor.process("boiler", [np.datetime64("2026-03-02T12:00")], [70])
            []
            >>> {type(saved) for saved in monitor.snapshot().values()}
            {<class 'bytes'>}
        """
        own = {_OPEN_KEY: self._open, _MUTED_KEY: self._muted}
        ids = {key: " ".join(sorted(own[key])).encode() for key in own}
        return {**self._processor.snapshot(), **ids}

    def restore(self, snapshot: Snapshot) -> None:
        """Carry on from where another monitor stopped.

        Args:
            snapshot: What `snapshot` gave.

        Example:
            >>> first, second = Monitor(), Monitor()
            >>> first.process("boiler", [np.datetime64("2026-03-02T12:00")], [70])
            []
            >>> second.restore(first.snapshot())
            >>> second.status().points.tolist()
            [1]
        """
        self._processor.restore(snapshot)
        self._open.update((snapshot.get(_OPEN_KEY) or b"").decode().split())
        self._muted.update((snapshot.get(_MUTED_KEY) or b"").decode().split())


def _as_nanoseconds(times: ArrayLike) -> Ints:
    # pandas gives times with a zone as objects, unless it is asked for NumPy's own, in UTC.
    zoned = getattr(getattr(times, "dtype", None), "tz", None) is not None
    given: NDArray[Any] = np.asarray(times, "datetime64[ns]" if zoned else None)
    if given.dtype.kind in "iufb" and given.size:
        raise InputError("times must be datetime64; for epoch seconds use .astype('datetime64[s]')")
    try:
        given = given.astype("datetime64", copy=False) if given.dtype.kind != "M" else given
        clock = given.astype("datetime64[ns]", copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"times must be datetime64: {error}") from None
    if given.size:
        ends = [given.view(np.int64).argmin(), given.view(np.int64).argmax()]
        for place in ends:
            if clock.flat[place].astype(given.dtype) != given.flat[place]:
                raise InputError(
                    f"times[{place}] is {given.flat[place]}, not a time in 1678 to 2261"
                )
    return as_ints(clock.view(np.int64))
