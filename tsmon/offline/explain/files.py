"""A moment of a series in files."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsmon.engine.processor import Feedback
from tsmon.offline.explain.explanation import Explanation
from tsmon.offline.explain.question import moment, only_monitor
from tsmon.offline.explain.reasons import History, explain_history, why_not_recomputed
from tsmon.offline.inputs.feeds import Inputs
from tsmon.offline.overrides import choose_settings
from tsmon.offline.points import take
from tsmon.offline.replay import ReplayPlan
from tsmon.settings import Config


def explain(
    data: Any,
    series: str,
    at: str | int,
    config: Config = None,
    *,
    feedback: Mapping[str, Sequence[Feedback]] | None = None,
) -> Explanation:
    """Why a series did or did not alert at a time, in a replay of `data`.

    Args:
        data: A file, folder, glob or DataFrame, or a list of them.
        series: The series' name.
        at: A time, as text or in nanoseconds; or a row number where the data has no times.
        config: A settings file's path, or a dictionary of a whole file or of one monitor.
        feedback: Verdicts and shapes' names to replay with, by monitor.

    Returns:
        The `reasons`, with the nearest `reading` and each detector's part in `parts`. Its `text()`
        is what `tsmon explain` prints, and `to_plain()` is for JSON.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"load": [7.0] * 900 + [70.0] + [7.0] * 99})
        >>> [reason.code for reason in explain(table, "load", 900, {"direction": "down"}).reasons]
        ['direction']
    """
    settings = choose_settings(config)
    inputs = data if isinstance(data, Inputs) else Inputs(data)
    # Whether an alert notifies depends on the other series too, so all are replayed.
    result = ReplayPlan(inputs, settings, feedback=feedback).run()
    results = {monitor.name: result.only(monitor.name) for monitor in settings.monitors}
    points = {name: own.series_points({series}) for name, own in results.items()}
    name = only_monitor(series, [name for name in points if points[name]], result.series_names)
    monitor, own = next(one for one in settings.monitors if one.name == name), points[name][series]
    alerts = [alert for alert in results[monitor.name].alert_list if alert.series == series]
    by_time = take(own, np.argsort(own.batch.times, kind="stable"))
    history = History(
        monitor.name, series, by_time, alerts, monitor, why_not_recomputed(monitor.kind_name)
    )
    return explain_history(history, moment(at, own.batch.timed, monitor.fields.zone), whole=True)
