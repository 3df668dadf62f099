"""Faults that are plain once seen, each sized against the series that it is put in.

Each changes `series.values` from row `start`, and gives its length, or its own first row and its
length. A length of 0 means that this series cannot show it there.
"""

import numpy as np

from training.generator.draws import DAY, weekend


def _at(quantity, rows):
    return quantity[rows] if np.ndim(quantity) else quantity


def _noise(series, rows):
    """The noise there, or the level's own steps if they are larger."""
    near = series.level[max(rows.start - 3, 0) : rows.stop + 3]
    return max(np.max(_at(series.noise, rows)), np.abs(np.diff(near)).max() / 2)


def _reach(series):
    """How many times its noise the series strays, at most, when nothing is wrong."""
    return max(np.abs((series.clean - series.level) / series.noise).max(), 4.0)


def _side(draw, series, rows, size):
    """Up or down, but a series that is never negative stays so."""
    return 1 if series.clean.min() >= 0 and series.level[rows].min() < size else draw.pick(1, -1)


def spike(draw, series, start):
    rows = slice(start, start + (length := draw.pick(1, 1, draw.length(2, 30))))
    size = _noise(series, rows) * _reach(series) * draw.log_uniform(1.7 if length < 3 else 1.4, 12)
    series.values[rows] += _side(draw, series, rows, size) * size
    series.values[rows] -= (length == 1) * (series.clean - series.level)[rows]
    return length


def shift(draw, series, start, length=None):
    rows = slice(start, start + (length or draw.length(20, 400)))
    noise, sway = _noise(series, rows), np.max(_at(series.sway, rows))
    least = max(2 * noise, 20 * noise / np.sqrt(rows.stop - start), 6 * sway)
    size = min(least, 1.7 * _reach(series) * noise) * draw.log_uniform(1, 6)
    series.values[rows] += _side(draw, series, rows, size) * size
    return rows.stop - start


def new_level(draw, series, start):
    return shift(draw, series, start, len(series.values) - start)


def drift(draw, series, start):
    count = len(series.values) - start
    span = min(draw.length(60, 2000), count)
    rows = slice(start, start + span)
    size = max(np.max(_at(series.noise, rows)) * 12, np.max(_at(series.sway, rows)) * 9)
    series.values[start:] += size * draw.log_uniform(1, 6) * np.minimum(np.arange(count) / span, 1)
    series.unjudged.append((start, start + 2 * span + 400))
    return span


def leak(draw, series, start):
    """A drift that goes on until the series is far from where it ever was."""
    count = len(series.values) - start
    span = min(draw.length(300, 2500), count)
    strays = max(np.max(_at(series.noise, slice(start, start + span))), np.max(series.sway))
    rise = np.minimum(np.arange(count) / span, draw.uniform(1, 4))
    series.values[start:] += strays * draw.log_uniform(20, 150) * rise
    series.unjudged.append((start, len(series.values)))
    return start, span


def outage(draw, series, start, length=None):
    rows = slice(start, start + (length or draw.length(2, 200)))
    needed = 8 if rows.stop - start < 10 else 5.5
    if (series.level[rows] / _at(series.noise, rows)).min() < needed:
        return 0
    if series.level[rows].min() < 6 * np.max(_at(series.sway, rows)):
        return 0
    series.values[rows] *= draw.pick(0, draw.uniform(0, 0.1))
    return rows.stop - start


def outage_at_night(draw, series, start):
    """At the day's lowest, where it is small beside the day's noise."""
    day = series.level[start : start + DAY // series.step]
    length = int(max(draw.log_uniform(0.02, 0.2) * len(day), 4))
    first = start + max(int(day.argmin()) - length // 2, 0)
    return first, outage(draw, series, first, length)


def frequent_outage(draw, series, start):
    """So gross that coming often must not excuse it."""
    rows = slice(start, start + draw.length(4, 15))
    if series.level[rows].min() < max(15 * _noise(series, rows), np.ptp(series.level)):
        return 0
    return outage(draw, series, start, rows.stop - start)


def one_reading(draw, series, start):
    """For a series that has few left."""
    later = series.values[start + 1 :].copy()
    if series.level is None:
        series.values[start] = series.clean.max() + 2 * np.ptp(series.clean)
    elif not (draw.chance(0.5) and outage(draw, series, start, 1)):
        spike(draw, series, start)
    series.values[start + 1 :] = later
    return 1


def noisier(draw, series, start):
    rows = slice(start, start + draw.length(40, 500))
    extra = draw.normal(size=len(series.values[rows])) * _noise(series, rows)
    series.values[rows] += extra * draw.log_uniform(3, 12)
    return rows.stop - start


def out_of_range(draw, series, start):
    low, high = series.clean.min(), series.clean.max()
    length, size = draw.pick(1, draw.length(2, 60)), (high - low or 1) * draw.log_uniform(1.2, 12)
    series.values[start : start + length] = high + size * draw.normal(1, 0.03, length)
    return length


def wild(draw, series, start):
    """Out of all proportion, so that the next fault is found in its shadow or not at all."""
    length, reach = draw.pick(1, draw.length(2, 30)), np.ptp(series.clean) or 1
    series.values[start : start + length] += reach * draw.log_uniform(20, 1e5) * draw.pick(1, 1, -1)
    return length


def holiday(draw, series, start):
    """Days at a share of the usual level. Its start is an incident, and its end is not."""
    length, share = int(draw.uniform(2, 10) * DAY / series.step), draw.uniform(0.3, 0.7)
    first_day = slice(start, start + DAY // series.step)
    strays = np.maximum(_at(series.noise, first_day) / 2, _at(series.sway, first_day))
    if ((1 - share) * series.level[first_day] / strays).max() < 7:
        return 0
    for column in (series.values, series.level, series.clean):
        column[start : start + length] *= share
    series.unjudged.append((start, first_day.stop))
    return DAY // series.step


def quiet_weekday(draw, series, start):
    day = DAY // series.step
    first = start + (-series.seconds[start] % DAY) // series.step
    if first + day >= len(series.values) or weekend(series.seconds[first]):
        return 0
    sunday = first - day * ((series.seconds[first] // DAY + 3) % 7 + 1)
    rows, usual = slice(first, first + day), series.level[sunday : sunday + day]
    strays = np.maximum(_at(series.noise, rows) / 2, _at(series.sway, rows))
    if (np.abs(series.level[rows] - usual) / strays).max() < 8:
        return 0
    series.values[rows] = series.clean[sunday : sunday + day]
    return first, day


ANYWHERE = (out_of_range, out_of_range, wild)
ABOUT_A_LEVEL = (spike, spike, spike, shift, shift, new_level, drift, outage, outage, noisier, wild)
