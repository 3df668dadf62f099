"""Imports and kernels made ready at start-up, so that a page's first visitor need not wait."""

from importlib import import_module

import numpy as np

from tsmon_dashboard.links import PAGES


def warm_up() -> None:
    from tsmon.monitors.naming.outline import POINTS, RADIUS, distances, outline
    from tsmon.series import SAX, dtw_path, search, znormalise
    from tsmon_dashboard.figures.anatomy import anatomy_chart
    from tsmon_dashboard.figures.clock import Clock
    from tsmon_dashboard.figures.timeline import DAY, timeline

    timeline([(0, "warning", 1)], 0, DAY, DAY, Clock()).to_json()  # Plotly loads on first use
    for path in PAGES:
        import_module(f"tsmon_dashboard.views.{path}")
    hump = np.exp(-np.square(np.linspace(-6, 6, POINTS)))
    anatomy_chart(hump, hump, 0)
    SAX(size=8, alphabet=4).transform([hump])
    outline(tuple(hump), POINTS // 3)
    distances([hump] * 40, [hump] * 40)
    dtw_path(hump, hump, RADIUS)
    search(znormalise(hump), np.tile(hump, 3))
