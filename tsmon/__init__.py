"""Time-series and anomaly monitoring."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "monitor": ["Monitor"],
        "offline.replay": ["replay"],
        "offline.scoring": ["score"],
        "errors": ["InputError"],
        **{package: [] for package in ("detect", "evaluate", "io", "patterns", "series", "tables")},
    },
)
