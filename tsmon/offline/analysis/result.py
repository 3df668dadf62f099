"""What a replay found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from tsmon.engine.processor import Outcome
from tsmon.offline.analysis.evaluation import Evaluation, evaluate
from tsmon.offline.analysis.runs import RunSet
from tsmon.offline.inputs.labels import GroundTruth
from tsmon.offline.inputs.recording import Recording
from tsmon.settings import Settings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Replay(RunSet):
    """What `replay` found.

    Attributes:
        incident_frame: A DataFrame with one row an incident.
        alerts: A DataFrame with one row an alert.
        scores: A DataFrame with one row a reading: its score and its expected range.
        incidents: The incidents, as objects. Each has its alerts in `members`.
        alert_list: The alerts, as objects.
        evaluations: Recall, precision and the like for each monitor, where labels were given.

    Example:
        >>> import pandas as pd, tsmon
        >>> result = tsmon.replay(pd.DataFrame({"load": [7.0] * 900 + [70.0] + [7.0] * 99}))
        >>> [incident.series for incident in result.incidents]
        [('load',)]
    """

    settings: Settings = field(repr=False)
    recordings: Sequence[Recording] = field(repr=False)
    labels: Mapping[str, GroundTruth] = field(repr=False)  # by monitor

    @cached_property
    def alerts(self) -> "pd.DataFrame":
        from tsmon.offline.analysis.frames import alerts_frame

        return alerts_frame(self.alert_list)

    @cached_property
    def incident_frame(self) -> "pd.DataFrame":
        from tsmon.offline.analysis.frames import incidents_frame

        return incidents_frame(self.incidents)

    @cached_property
    def scores(self) -> "pd.DataFrame":
        import pandas as pd

        from tsmon.offline.analysis.frames import ScoreColumns

        columns = ScoreColumns.for_replay(self.settings, self.recordings)
        frames = [
            columns.frame(points, run.job.monitor.name)
            for run in self.runs
            for points in run.points()
        ]
        return pd.concat(frames or [columns.frame(Outcome().points, "")], ignore_index=True)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """One a monitor, where labels were given."""
        return [evaluate(self, monitor, labels) for monitor, labels in self.labels.items()]
