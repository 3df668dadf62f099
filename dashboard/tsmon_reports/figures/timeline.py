"""Alerts over time, by severity."""

from collections.abc import Sequence

import plotly.graph_objects as go

from tsmon.alerts.alert import SEVERITIES
from tsmon.batch import DAY, HOUR, MINUTE, SECOND
from tsmon_reports.figures.clock import DisplayClock
from tsmon_reports.figures.style import SEVERITY_COLOURS, chart

_STEPS = {
    10 * SECOND: "10 seconds",
    MINUTE: "minute",
    5 * MINUTE: "5 minutes",
    15 * MINUTE: "15 minutes",
    HOUR: "hour",
    3 * HOUR: "3 hours",
    12 * HOUR: "12 hours",
    DAY: "day",
    7 * DAY: "week",
    30 * DAY: "30 days",
    365 * DAY: "year",
}
_PATTERNS = {"critical": "/", "warning": "", "info": "."}
MOST_BARS = 100


def bar_layout(since: int, until: int, clock: DisplayClock) -> tuple[int, int]:
    """Where the first bar starts, and the length of each: round numbers on the viewer's clock."""
    step = next((step for step in _STEPS if until - since <= step * MOST_BARS), max(_STEPS))
    return since - int(clock.local([since]).astype("int64")[0]) % min(step, DAY), step


def timeline(
    counts: Sequence[tuple[int, str, int]], since: int, until: int, step: int, clock: DisplayClock
) -> go.Figure:
    """`counts` holds the start of a step, a severity and a number of alerts."""
    bars = []
    for severity in reversed(SEVERITIES):
        own = [(start, number) for start, kind, number in counts if kind == severity]
        if own:
            starts, numbers = zip(*own, strict=True)
            pattern = {"shape": _PATTERNS[severity], "size": 5, "solidity": 0.15}
            bars.append(
                go.Bar(
                    x=clock.axis(starts),
                    y=numbers,
                    offset=0,
                    width=0.9 * step / 1e6,
                    name=severity.capitalize(),
                    marker={
                        "color": SEVERITY_COLOURS[severity],
                        "pattern": pattern | {"fillmode": "overlay"},
                    },
                    customdata=[f"{start} {start + step - 1}" for start in starts],
                    hovertemplate=f"%{{y:,}} {severity} from %{{x}}<extra></extra>",
                )
            )
    few = max((number for *_, number in counts), default=0) < 4
    return chart(
        bars,
        height=190,
        barmode="stack",
        showlegend=True,
        # Plotly gives up the viewer's zoom if a stated `range` changes.
        xaxis={
            "type": "date",
            "autorangeoptions": {"include": [*clock.axis([since, until + step])]},
        },
        yaxis={
            "title": {"text": f"Alerts per {_STEPS[step]}", "font": {"size": 12}},
            "fixedrange": True,
            "dtick": 1 if few else None,
        },
    )
