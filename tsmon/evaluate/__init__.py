"""Metrics for alerts and scores against labels."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "incidents": ["IncidentScore", "incident_score"],
        "nab": ["nab_score"],
        "ranking": ["average_precision", "vus_buffer", "vus_pr"],
        "timeline": ["Timeline"],
    },
)
