"""The user's wall clock, which daily and weekly seasons follow."""

from functools import cache

import numpy as np

from tsmon.arrays import Ints, as_ints
from tsmon.batch import DAY, MINUTE


def local_times(times: Ints, zone: str) -> Ints:
    if zone == "UTC":
        return times
    import pandas as pd  # slow to import, and most monitors never need it

    instants = pd.DatetimeIndex(times.view("datetime64[ns]"), tz="UTC")
    return as_ints(instants.tz_convert(zone).tz_localize(None).asi8)


@cache
def utc_offsets(zone: str) -> Ints:
    """For kernels: a row of the instants at which offsets begin, up to 2100, and a row of them."""
    days = np.arange(130 * 365) * DAY
    changing = days[np.flatnonzero(np.diff(local_times(days, zone) - days))]
    times = np.append(0, changing[:, None] + np.arange(0, DAY + 1, 15 * MINUTE))
    offsets = local_times(times, zone) - times
    return as_ints(np.stack([times, offsets])[:, np.append(True, np.diff(offsets) != 0)])
