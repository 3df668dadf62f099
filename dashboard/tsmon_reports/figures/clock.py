"""Event times as a viewer reads them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class DisplayClock:
    """Shows nanoseconds, or `datetime64`, in a zone. Where `timed` is false they count rows."""

    zone: str = "UTC"
    timed: bool = True

    def local(self, times: ArrayLike) -> NDArray[Any]:
        """What the zone's clocks read, as `datetime64[ns]`."""
        moments = pd.DatetimeIndex(np.asarray(times).astype("datetime64[ns]"), tz="UTC")
        return np.asarray(moments.tz_convert(self.zone).tz_localize(None))

    def axis(self, times: ArrayLike) -> NDArray[Any]:
        """Positions on a Plotly axis, which knows no zones."""
        if not self.timed:
            return np.asarray(times).astype("datetime64[ns]").astype(np.int64)
        return np.datetime_as_string(self.local(times), unit="auto").astype(object)

    def axis_layout(self) -> dict[str, Any]:
        if not self.timed:
            return {"type": "linear", "title": {"text": "Row"}}
        return {"type": "date", "title": {"text": f"Time ({self.zone})"}}

    def text(self, time: int | np.datetime64) -> str:
        """
        >>> DisplayClock("Asia/Tokyo").text(0), DisplayClock(timed=False).text(7)
        ('1970-01-01 09:00:00', 'row 7')
        """
        if not self.timed:
            return f"row {self.axis(np.array([time]))[0]}"
        return str(np.datetime_as_string(self.local(np.array([time])), unit="s")[0]).replace(
            "T", " "
        )

    def instant(self, position: Any) -> int:
        """The nanoseconds of a position on the axis, or of a time that the viewer typed."""
        if not self.timed:
            return round(float(position))
        moment = pd.Timestamp(position).tz_localize(self.zone, True, "shift_forward")
        return int(moment.as_unit("ns").value)
