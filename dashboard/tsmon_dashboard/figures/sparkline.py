"""An alert's window as a drawing the size of a word."""

import numpy as np

from tsmon.alerts.alert import Alert
from tsmon_dashboard.figures.downsample import extremes

WIDTH, HEIGHT = 100, 24


def sparkline(alert: Alert) -> tuple[str, ...]:
    """The points of two SVG lines: before the onset, and from it. Empty if there is no window."""
    window = np.array(alert.window)
    shown = extremes(window, WIDTH)
    shown = shown[np.isfinite(window[shown])]
    if len(shown) < 3:
        return ()
    halves = window[shown] / 2  # so that the range of the largest numbers cannot overflow
    heights = (
        (halves - halves.min()) / np.ptp(halves) if np.ptp(halves) else np.full(len(shown), 0.5)
    )
    across, down = WIDTH * shown / shown[-1], HEIGHT * (1 - heights)
    points = [f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True)]
    turn = max(int(np.searchsorted(shown, alert.window_onset)), 1)
    return " ".join(points[:turn]), " ".join(points[turn - 1 :])
