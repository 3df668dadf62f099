"""Imports and kernels made ready at start-up, so that a page's first visitor need not wait."""

import gc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module

import numpy as np

import tsmon
from tsmon.batch import DAY
from tsmon_dashboard.ui.links import PAGES
from tsmon_dashboard.web.plotly_script import compressed_plotly

_HUMP = np.exp(-np.square(np.linspace(-6, 6, 48)))


def warm_up() -> None:
    for step in _steps():
        step()


@contextmanager
def warming_up() -> Iterator[None]:
    """In small steps on a thread, so that Ctrl-C need wait for only one of them."""
    thread = ThreadPoolExecutor(1, "warm-up")
    for step in _steps():
        thread.submit(step)
    try:
        yield
    finally:
        thread.shutdown(cancel_futures=True)


def _steps() -> list[Callable[[], object]]:
    pages = [partial(import_module, f"tsmon_dashboard.views.{path}") for path in PAGES]
    # A collection would otherwise walk all that was imported, in the middle of a page's run.
    return [compressed_plotly, _streamlit, *pages, _plotly, _kernels, _forecast, gc.freeze]


def _streamlit() -> None:
    """What it imports only when a page first has an image, an icon or a table."""
    for name in ("PIL.Image", "streamlit.material_icon_names", "pyarrow.pandas_compat"):
        import_module(name)


def _plotly() -> None:
    from tsmon_reports.figures.clock import DisplayClock
    from tsmon_reports.figures.explanation import explanation_chart, parts_chart
    from tsmon_reports.figures.series_chart import series_chart
    from tsmon_reports.figures.timeline import timeline

    timeline([(0, "info", 1)], 0, DAY, DAY, DisplayClock()).to_json()
    series_chart(np.arange(len(_HUMP)), _HUMP, _HUMP, _HUMP)
    parts_chart({"": 1})
    explanation_chart(_HUMP, _HUMP, 0)


def _kernels() -> None:
    from tsmon.monitors.naming.signature import distances, signature

    signature(tuple(_HUMP), 16)
    distances([_HUMP] * 40, [_HUMP] * 40)
    tsmon.series.SAX(size=8, alphabet=4).transform([_HUMP])
    tsmon.series.dtw_path(_HUMP, _HUMP, 1)


def _forecast() -> None:
    tsmon.series.forecast(np.tile(_HUMP, 4))
