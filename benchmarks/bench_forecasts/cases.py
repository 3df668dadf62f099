"""The series to forecast, and the origins from which to forecast them."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd

ORIGINS = 4
# The step, the seasons, the steps ahead, and the most history that any method is given.
_GRIDS = {"hourly": ("1h", (24, 168), 24, 1008), "5-minute": ("5min", (288,), 48, 2016)}


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    past: pd.Series  # with gaps interpolated, since the peers take none
    future: np.ndarray
    seasons: tuple[int, ...]

    def mase(self, mean):
        past, lag = self.past.to_numpy(), self.seasons[0]
        return np.nanmean(np.abs(self.future - mean)) / np.abs(past[lag:] - past[:-lag]).mean()

    def coverage(self, low, high):
        return ((low <= self.future) & (self.future <= high))[~np.isnan(self.future)].mean()


def metrics(data, held_out=True):
    """Every other real series of NAB and KPI, and every tenth of WSD. The design saw the rest."""
    nab = [path for path in sorted(data.glob("nab/series/*")) if not path.name.startswith("art_")]
    kpi, wsd = (sorted(data.glob(f"{name}/series/*")) for name in ("kpi", "wsd"))
    paths = [*nab[held_out::2], *kpi[held_out::2], *wsd[5 * held_out :: 10]]
    for number, path in enumerate(paths):
        readings = pd.read_csv(path, index_col="timestamp", parse_dates=True)["value"]
        coarse = readings.index.diff().median() > pd.Timedelta("5min")
        group = "hourly" if coarse or number % 2 else "5-minute"
        step, seasons, steps, most = _GRIDS[group]
        values = readings.resample(step).mean()
        # An odd stride, so that the origins fall at different times of day.
        stride = min(len(values) // 12, 5 * steps) | 1
        yield from rolling(group, path.name.split(".")[0], values, seasons, steps, stride, most)


def classics():
    """Monthly, quarterly and yearly series that come with statsmodels."""

    def table(name):
        return import_module(f"statsmodels.datasets.{name}").load().data

    macro = ("realgdp", "realinv", "cpi", "m1", "tbilrate", "unemp")
    monthly = {
        "co2": table("co2")["co2"].resample("MS").mean(),
        "elec_equip": table("elec_equip").iloc[:, 0],
        "elnino": table("elnino").iloc[:, 1:].to_numpy().ravel(),
    }
    quarterly = {
        **{name: table("macrodata")[name] for name in macro},
        **{name: table("danish_data")[name] for name in ("lrm", "ibo")},
        "inflation": table("interest_inflation")["Dp"],
    }
    yearly = {"nile": table("nile")["volume"], "sunspots": table("sunspots")["SUNACTIVITY"]}
    kinds = ((monthly, "MS", 12, 12), (quarterly, "QS", 4, 8), (yearly, "YS", 1, 6))
    for named, step, season, steps in kinds:
        for name, values in named.items():
            times = pd.date_range(end="2009", periods=len(values), freq=step)
            dated = pd.Series(np.asarray(values, float), times)
            yield from rolling("monthly to yearly", name, dated, (season,), steps, steps - 1, 1000)


def airline():
    """Box and Jenkins' monthly passengers, from each quarter after the first five years."""
    from statsforecast.utils import AirPassengers

    values = pd.Series(AirPassengers, pd.date_range("1949", periods=len(AirPassengers), freq="MS"))
    for origin in range(60, len(values) - 11, 3):
        future = values.iloc[origin : origin + 12].to_numpy()
        yield Case("monthly", "airline", values.iloc[:origin], future, (12,))


def rolling(group, name, values, seasons, steps, stride, most):
    for origin in len(values) - steps - stride * np.arange(ORIGINS):
        past = values.iloc[:origin].iloc[-most:].interpolate(limit_direction="both")
        future = values.iloc[origin : origin + steps].to_numpy()
        fitting = tuple(season for season in seasons if 2 * season < len(past))
        if fitting and past.nunique() > 1 and not np.isnan(future).all():
            yield Case(group, name, past, future, fitting)
