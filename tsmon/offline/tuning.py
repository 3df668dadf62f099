"""The sensitivity that suits a history: chosen on its earlier part, and checked on the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tsmon.engine.rules import Resolved
from tsmon.errors import InputError
from tsmon.offline.analysis.evaluation import Evaluation, evaluate
from tsmon.offline.analysis.result import Replay
from tsmon.offline.analysis.summary import rate
from tsmon.offline.comparison import unmatched
from tsmon.offline.execution.score_cache import ScoreCache
from tsmon.offline.inputs.feeds import Inputs
from tsmon.offline.inputs.labels import GroundTruth, read_labels
from tsmon.offline.overrides import choose_settings
from tsmon.offline.progress import Meter, Progress
from tsmon.offline.replay import ReplayPlan
from tsmon.settings import Config, Settings

HOLDOUT = 0.3
_MOST_TRIALS = 14  # for the progress bar


@dataclass(frozen=True)
class Figures:
    """How one sensitivity did on one part of the history."""

    alerts: int
    a_day: float
    evaluation: Evaluation | None
    false_repeats: int = 0  # alerts marked false that it raises again, where none is marked true


@dataclass(frozen=True)
class SensitivityTrial:
    sensitivity: float
    earlier: Figures
    later: Figures

    @property
    def alerts(self) -> int:
        return self.earlier.alerts + self.later.alerts

    @property
    def false_repeats(self) -> int:
        return self.earlier.false_repeats + self.later.false_repeats


@dataclass(frozen=True)
class Tuning:
    settings: Settings  # with the chosen sensitivity
    chosen: SensitivityTrial
    current: SensitivityTrial  # at the sensitivity that the settings had
    trials: list[SensitivityTrial]
    budget: float | None
    false_marks: int = 0  # alerts marked false, where none is marked true

    def verdict(self) -> list[str]:
        """Whether the choice held on the later data, in sentences."""
        earlier, later, budget = self.chosen.earlier, self.chosen.later, self.budget
        lines = []
        if budget is not None and earlier.a_day > budget:
            lines.append(
                f"No sensitivity meets the budget of {budget:g} a day: the lowest raised "
                f"{rate(earlier.a_day)}. Limits, gaps and series with a sensitivity of their own "
                "alert regardless."
            )
        elif budget is not None and not math.isnan(later.a_day):
            side = "within" if later.a_day <= budget else "over"
            lines.append(
                f"On the later data it raised {rate(later.a_day)} alerts a day, "
                f"{side} the budget of {budget:g}."
            )
        if self.false_marks:
            lines += self._on_false_marks()
        tuned, before = later.evaluation, self.current.later.evaluation
        if tuned and not tuned.incidents:
            lines.append("No labelled incident falls in the later data, so the fit is unchecked.")
        elif tuned and before and self.chosen is not self.current:
            lines.append(
                f"On the later data its F1 is {tuned.f1:.3f}, against {before.f1:.3f} at the "
                f"current {self.current.sensitivity:g}."
            )
            if tuned.f1 <= before.f1 and budget is None:
                lines.append("The gain did not hold there, so the current setting is as good.")
        elif tuned:
            lines.append(
                f"That is the current setting. On the later data its F1 is {tuned.f1:.3f}."
            )
        return lines

    def _on_false_marks(self) -> list[str]:
        chosen, current, marked = self.chosen, self.current, f"{self.false_marks:,} marked false"
        if chosen is current and chosen.false_repeats:
            return [
                f"It raises {chosen.false_repeats:,} of the {marked}, and no lower sensitivity "
                "raises fewer. The verdicts mute their look-alikes all the same."
            ]
        lines = [f"It raises {chosen.false_repeats:,} of the {marked}."]
        if chosen is not current:
            lost = current.alerts - chosen.alerts - (current.false_repeats - chosen.false_repeats)
            lines.append(
                f"The current {current.sensitivity:g} raises {current.false_repeats:,} of them, "
                f"and {max(lost, 0):,} more alerts that nobody marked. No alert is marked real, "
                "so nothing checks that real ones stay: `tsmon compare` lists those that go."
            )
        return lines


def tune(
    data: Any,
    config: Config = None,
    *,
    budget: float | None = None,
    labels: Any = None,
    holdout: float = HOLDOUT,
    n_jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """The highest sensitivity within a `budget` of alerts a day, or the best F1 on `labels`.

    With both, the best F1 within the budget. The last `holdout` of the readings has no say.
    With false verdicts alone, the highest that raises the fewest of them.

    Args:
        data: A file, folder, glob or DataFrame, or a list of them.
        config: A settings file's path, or a dictionary of a whole file or of one monitor.
        budget: The most alerts a day, in all series together.
        labels: Known incidents or verdicts, as a file or DataFrame.
        holdout: The last share of the readings, on which the choice is checked.
        n_jobs: How many cores to use; all by default.
        cluster: The address of a Dask scheduler to run on.
        progress: Is called with the share done, perhaps from several threads.

    Returns:
        The `chosen` and `current` trials, and the `settings` with the chosen sensitivity. Its
        `verdict()` says whether the choice held on the later data.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"time": pd.date_range("2026-03-02", periods=2000, freq="min")})
        >>> table["load"] = [7.0] * 900 + [70.0] + [7.0] * 1099
        >>> tuning = tune(table, budget=2)
        >>> tuning.chosen.sensitivity, tuning.chosen.alerts
        (1.0, 1)
    """
    if budget is None and labels is None:
        raise InputError("Tuning needs a goal: a budget of alerts a day, labels, or verdicts.")
    if budget is not None and not budget >= 0:
        raise InputError("The budget must be 0 or more alerts a day.")
    if not 0 < holdout < 1:
        raise InputError("The holdout must be a share between 0 and 1.")
    settings = choose_settings(config)
    if len(settings.monitors) > 1:
        names = ", ".join(monitor.name for monitor in settings.monitors)
        raise InputError(f"Tune one monitor at a time. Choose with --monitor from: {names}.")
    inputs = data if isinstance(data, Inputs) else Inputs(data)
    monitor = settings.monitors[0]
    if labels is not None:
        labels = read_labels(labels, monitor, inputs.recordings(monitor, n_jobs=n_jobs))
    meter, stated = Meter(progress, _MOST_TRIALS), monitor.sensitivity
    trials = _Trials(inputs, settings, labels, holdout, n_jobs, cluster, meter)
    current = trials.at(Resolved.sensitivity if stated is None else stated)

    highest = 1.0
    if budget is not None:
        if math.isnan(current.earlier.a_day):
            raise InputError("A budget of alerts a day needs data that spans some time.")
        highest = _highest_within(trials, budget)
    false_marks = len(labels.only_false) if labels else 0
    if labels is None:
        chosen = trials.at(highest)
    elif false_marks:
        chosen = _fewest_false(trials, min(highest, current.sensitivity))
    else:
        chosen = _best_fit(trials, current, highest, budget)
    tuned = choose_settings(settings, sensitivity=chosen.sensitivity)
    return Tuning(
        tuned, chosen, current, [*map(trials.at, sorted(trials.done))], budget, false_marks
    )


@dataclass
class _Trials:
    """Replays are causal, so one run at each sensitivity serves both parts of the history."""

    _inputs: Inputs
    _settings: Settings
    _labels: GroundTruth | None
    _holdout: float
    _n_jobs: int | None
    _cluster: str | None
    _meter: Meter
    _score_cache: ScoreCache = field(default_factory=ScoreCache)
    _cuts: list[int] = field(default_factory=list)
    done: dict[float, SensitivityTrial] = field(default_factory=dict)

    def at(self, sensitivity: float) -> SensitivityTrial:
        if sensitivity not in self.done:
            settings = choose_settings(self._settings, sensitivity=sensitivity)
            plan = ReplayPlan(self._inputs, settings, labels=self._labels, n_jobs=self._n_jobs)
            result = plan.run(
                keep_points=False, score_cache=self._score_cache, cluster=self._cluster
            )
            self._cuts = self._cuts or result.times_at(1 - self._holdout)
            parts = map(self._figures, result.split(self._cuts))
            self.done[sensitivity] = SensitivityTrial(sensitivity, *parts)
            self._meter.add(1)
        return self.done[sensitivity]

    def _figures(self, part: Replay) -> Figures:
        count = sum(not alert.muted for alert in part.alert_list)
        name, labels = self._settings.monitors[0].name, self._labels
        if labels and (false := labels.only_false):
            repeats = len(false) - len(unmatched(false, part.alert_list))
            return Figures(count, part.per_day(count), None, repeats)
        evaluation = evaluate(part, name, labels, ranking=False) if labels else None
        return Figures(count, part.per_day(count), evaluation)


def _highest_within(trials: _Trials, budget: float) -> float:
    """Where nothing meets the budget, 0 comes nearest."""
    return _highest(lambda each: trials.at(each).earlier.a_day <= budget, 1)


def _fewest_false(trials: _Trials, highest: float) -> SensitivityTrial:
    """Verdicts are few, and mostly on the latest alerts, so those on the later part count too."""
    fewest = trials.at(0).false_repeats
    if trials.at(highest).false_repeats <= fewest:
        return trials.at(highest)
    return trials.at(_highest(lambda each: trials.at(each).false_repeats <= fewest, highest))


def _highest(holds: Callable[[float], bool], most: float) -> float:
    """The highest sensitivity for which something holds, or 0. By halving, in hundredths."""
    within, beyond = 0, int(100 * most) + 1
    while beyond - within > 1:
        middle = (within + beyond) // 2
        if holds(middle / 100):
            within = middle
        else:
            beyond = middle
    return within / 100


def _best_fit(
    trials: _Trials, current: SensitivityTrial, highest: float, budget: float | None
) -> SensitivityTrial:
    """Tenths, then halfway to the best one's neighbours. Finer steps would fit noise."""
    if not (current.earlier.evaluation and current.earlier.evaluation.incidents):
        raise InputError(
            "No labelled incident falls in the earlier part of the data, so there is nothing to "
            "fit. Check the labels' series and times, or lower the holdout."
        )

    def merit(trial: SensitivityTrial) -> tuple[bool, float, float]:
        affordable = budget is None or trial.earlier.a_day <= budget
        f1 = trial.earlier.evaluation.f1 if trial.earlier.evaluation else 0
        return affordable, f1, -abs(trial.sensitivity - current.sensitivity)

    def best(candidates: list[float]) -> SensitivityTrial:
        return max((trials.at(each) for each in candidates if 0 <= each <= highest), key=merit)

    rough = best([current.sensitivity, highest, *(tenth / 10 for tenth in range(11))]).sensitivity
    return best([rough, round(rough - 0.05, 2), round(rough + 0.05, 2)])
