"""History through the same processors that run live."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tsmon.engine.processor import Feedback, Points
from tsmon.errors import InputError
from tsmon.monitors.build import build_processor
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.analysis.result import Replay
from tsmon.offline.analysis.runs import JobRun
from tsmon.offline.execution.grouping import group_alerts
from tsmon.offline.execution.groups import form_groups
from tsmon.offline.execution.jobs import Job, OpenProcessor
from tsmon.offline.execution.scheduling import run_all
from tsmon.offline.execution.score_cache import ScoreCache
from tsmon.offline.inputs.feeds import Inputs
from tsmon.offline.inputs.labels import GroundTruth, read_labels
from tsmon.offline.inputs.recording import Recording
from tsmon.offline.overrides import choose_settings
from tsmon.offline.progress import Progress, stage
from tsmon.settings import Config, Settings

_READING_SHARE = 0.15  # of the progress bar


def replay(
    data: Any,
    config: Config = None,
    *,
    labels: Any = None,
    sensitivity: float | None = None,
    preset: str | None = None,
    hindsight: bool = False,
    per_file: bool = False,
    n_jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Replay:
    """Find the incidents in history, with the engine that runs live.

    Args:
        data: A file, folder, glob or DataFrame, or a list of them.
        config: A settings file's path, or a dictionary of a whole file or of one monitor.
        labels: Known incidents or bad events to judge the alerts by, as a file or DataFrame.
        sensitivity: From 0 to 1, in place of each monitor's own. Higher raises more.
        preset: "default" or "light", in place of each monitor's own.
        hindsight: Score each reading against later ones too. The alerts stay the same.
        per_file: Keep series of one name in different files apart.
        n_jobs: How many cores to use; all by default.
        cluster: The address of a Dask scheduler to run on.
        progress: Is called with the share done, perhaps from several threads.

    Returns:
        The incidents, alerts and scores.

    Example:
        >>> import pandas as pd
        >>> result = replay(pd.DataFrame({"load": [7.0] * 900 + [70.0] + [7.0] * 99}))
        >>> result.alerts["raised"].tolist(), len(result.scores)
        ([900], 1000)
    """
    settings = choose_settings(config, sensitivity=sensitivity, preset=preset)
    inputs = data if isinstance(data, Inputs) else Inputs(data, per_file)
    plan = ReplayPlan(
        inputs,
        settings,
        labels=labels,
        hindsight=hindsight,
        n_jobs=n_jobs,
        progress=stage(progress, 0, _READING_SHARE),
    )
    return plan.run(cluster=cluster, progress=stage(progress, _READING_SHARE, 1))


class ReplayPlan:
    """Inputs read, labels checked and jobs laid out, so that bad input stops a replay early."""

    def __init__(
        self,
        inputs: Inputs,
        settings: Settings,
        *,
        labels: Any = None,
        feedback: Mapping[str, Sequence[Feedback]] | None = None,
        hindsight: bool = False,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`feedback` holds verdicts and names, by monitor."""
        self.settings = settings
        self.recordings: list[Recording] = []
        self._n_jobs = n_jobs
        self._jobs: list[Job] = []
        self._labels: dict[str, GroundTruth] = {}
        for monitor in settings.monitors:
            if hindsight and not monitor.kind.plain:
                raise InputError(
                    f"Hindsight is for plain series, and {monitor.name!r} is of another kind."
                )
            spans_series = build_processor(monitor).spans_series
            recordings = inputs.recordings(monitor, progress, n_jobs)
            if not any(recordings[0] is known for known in self.recordings):
                self.recordings += recordings
            if labels is not None:
                self._labels[monitor.name] = read_labels(labels, monitor, recordings)
            told = [*self._feedback(monitor, recordings), *(feedback or {}).get(monitor.name, ())]
            groups = form_groups(recordings, spans_series and _joins_files(monitor, inputs))
            self._jobs += [Job(monitor, each, told, hindsight, spans_series) for each in groups]
        for job in self._jobs:
            job.check()

    def run(
        self,
        *,
        keep_points: bool = True,
        on_points: Callable[[Job, Points], object] | None = None,
        open_processor: OpenProcessor | None = None,
        score_cache: ScoreCache | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Replay:
        """`open_processor` lends each job its processor. Such jobs run here, one at a time."""
        whole = (replace(job, open_processor=open_processor) for job in self._jobs)
        jobs = [turn for job in whole for turn in job.split()]
        if score_cache and not cluster and all(job.divisible for job in jobs):
            jobs = [
                replace(job, build=score_cache.builder(place)) for place, job in enumerate(jobs)
            ]
        results = run_all(
            jobs,
            keep_points=keep_points or bool(self._labels),
            on_points=on_points,
            progress=progress,
            n_jobs=1 if open_processor else self._n_jobs,
            cluster=None if open_processor else cluster,
        )
        finished = list(zip(jobs, results, strict=True))
        for monitor in self.settings.monitors:
            if own := [pair for pair in finished if pair[0].monitor.name == monitor.name]:
                group_alerts(own)
        runs = [JobRun(job, output, *job.group.span) for job, output in finished]
        return Replay(runs, self.settings, self.recordings, self._labels)

    def _feedback(
        self, monitor: MonitorSettings, recordings: Sequence[Recording]
    ) -> list[Feedback]:
        """Labels train only where the settings say so. Those given now replace its file."""
        feedback = [given for recording in recordings for given in recording.feedback]
        if monitor.labels is None:
            return feedback
        labels = self._labels.get(monitor.name)
        if labels is None and monitor.labels.file:
            labels = read_labels(monitor.labels.file, monitor, recordings)
        return [*feedback, labels.events] if labels and labels.events else feedback


def _joins_files(monitor: MonitorSettings, inputs: Inputs) -> bool:
    """Plain series share only a list of event ids, and with `per_file` a machine is one file."""
    return monitor.kind.spans_series and not (monitor.kind.whole_in_one_file and inputs.per_file)
