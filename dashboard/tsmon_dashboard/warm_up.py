"""Imports and kernels made ready at start-up, so that a page's first visitor need not wait."""

from importlib import import_module


def warm_up() -> None:
    for path in ("overview", "alerts", "alert", "series", "shapes", "replay", "health"):
        import_module(f"tsmon_dashboard.views.{path}")
