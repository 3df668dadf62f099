"""The user's wall clock, which daily and weekly seasons follow."""

from tsmon.arrays import Ints, as_ints


def local_times(times: Ints, zone: str) -> Ints:
    if zone == "UTC":
        return times
    import pandas as pd  # slow to import, and most monitors never need it

    instants = pd.DatetimeIndex(times.view("datetime64[ns]"), tz="UTC")
    return as_ints(instants.tz_convert(zone).tz_localize(None).asi8)
