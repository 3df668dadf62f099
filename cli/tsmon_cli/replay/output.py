"""A replay's findings on the terminal."""

from collections.abc import Sequence

from tsmon.alerts.alert import Alert
from tsmon.offline.analysis import summary
from tsmon.offline.analysis.result import Replay
from tsmon_cli import console


def show_incidents(alerts: Sequence[Alert], limit: int, where_all_are: str) -> None:
    shown = summary.gravest(alerts, limit)
    if shown:
        console.show_table(*summary.incident_table(shown))
    if shown and len(shown) < len(alerts):
        console.say(f"These are the {len(shown):,} gravest. {where_all_are}")


def show_evaluations(result: Replay) -> None:
    for evaluation in result.evaluations:
        owner = f" ({evaluation.monitor})" if len(result.settings.monitors) > 1 else ""
        console.say("")
        facts = summary.evaluation_facts(evaluation, result.timed)
        console.show_table([f"Against the labels{owner}", ""], facts)
        for warning in summary.label_warnings(result, evaluation):
            console.say(warning)
