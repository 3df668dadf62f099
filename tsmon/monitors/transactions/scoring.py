"""From the evidence on events to their scores, and to the reasons for a score."""

from dataclasses import dataclass

import numpy as np

from tsmon.alerts.wording import number
from tsmon.arrays import Bools, Floats, Ints
from tsmon.batch import Batch
from tsmon.errors import InputError
from tsmon.monitors.kind import CommonSettings
from tsmon.monitors.transactions.features import KINDS, FeatureInput
from tsmon.monitors.transactions.learning import Learner
from tsmon.monitors.transactions.settings import TransactionSettings

_EVEN_ODDS = np.log(1e5)  # with no model, a one-in-100,000 event scores a half
_ORDINARY = np.log(20)
_MOST_REASONS = 3
_LEAST_SHARE = 0.25  # of the main reason's weight, for another to be named
_DIGITS = 12  # matrix products differ in their last bits with the size of the batch


@dataclass(frozen=True)
class Assessment:
    table: Floats  # events by columns: the amount, then each feature's
    surprises: Floats  # events by reasons: the amount, then each feature
    broken: Bools  # likewise: whether a feature is above its limit
    scores: Floats
    detector: str


class Scorer:
    def __init__(self, table: TransactionSettings, monitor: CommonSettings) -> None:
        self.features = [KINDS[each.kind](each, table, monitor) for each in table.features]
        self.names = ["amount", *(name for feature in self.features for name in feature.names)]
        if len(set(self.names)) < len(self.names):
            twice = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"transactions.features: {twice} is declared twice")
        self._bounds = np.cumsum([0, 1, *(len(feature.names) for feature in self.features)])
        self._key = monitor.fields.key
        self._model = self.learner = None
        if table.model:
            from tsmon.monitors.transactions.fitted import FittedModel

            self._model = FittedModel(table.model, table.bad_class, table.threshold is not None)
        elif monitor.labels:
            self.learner = Learner(table.classifier, self.names)

    def assess(self, batch: Batch, evidence: FeatureInput) -> Assessment:
        table = np.empty((len(self.names), len(batch)), np.float32)
        surprises = np.zeros((len(self.features) + 1, len(batch)))
        broken = np.zeros(surprises.shape, bool)
        with np.errstate(all="ignore"):
            table[0] = evidence.amounts
            for place, feature in enumerate(self.features, 1):
                columns, surprise = feature.read(evidence)
                table[self._bounds[place] : self._bounds[place + 1]] = columns
                if surprise is not None:
                    surprises[place] = np.fmax(surprise, 0)
                if feature.high is not None:
                    broken[place] = columns[0] > feature.high
        table[np.isinf(table)] = np.nan
        rows = table.T.astype(np.float64)
        scores, detector = self._score(batch, rows, surprises)
        return Assessment(rows, surprises.T, broken.T, scores.round(_DIGITS), detector)

    def _score(self, batch: Batch, table: Floats, surprises: Floats) -> tuple[Floats, str]:
        if self._model:
            columns = dict(zip(self.names, table.T, strict=True)) | dict(batch.tags)
            columns |= dict(zip(batch.columns, batch.values.T, strict=True))
            if isinstance(self._key, str):
                columns[self._key] = np.array(batch.names, object)[batch.codes]
            return self._model.scores(columns, batch.values), "model"
        if self.learner and self.learner.trained:
            return self.learner.chances(table), "classifier"
        return 1 / (1 + np.exp(_EVEN_ODDS - _combined(surprises))), "surprise"

    def explain(self, assessment: Assessment, rows: Ints) -> list[dict[str, tuple[float, str]]]:
        """For each row, its main reasons by name, each with its weight and its phrase."""
        table, weights = assessment.table[rows], assessment.surprises[rows]
        if self.learner and assessment.detector == "classifier":
            weights = self._influences(self.learner, table)
        explained = []
        for values, own, broken in zip(table, weights, assessment.broken[rows], strict=True):
            strong = broken | ((own > 0) & (own >= _LEAST_SHARE * own.max()))
            order = [place for place in np.lexsort((-own, ~broken)) if strong[place]] or [0]
            explained.append(
                {
                    self._name(place): (float(own[place]), self._phrase(place, values, broken))
                    for place in order[:_MOST_REASONS]
                }
            )
        return explained

    def _influences(self, learner: Learner, table: Floats) -> Floats:
        """How each feature moves the log odds: left out of the event, and alone in a typical one.

        Either view alone fails: features that say the same cover for each other in the first, and
        those that only matter together vanish in the second.
        """
        reasons = len(self._bounds) - 1
        masks = np.eye(reasons + 1, reasons, dtype=bool).repeat(np.diff(self._bounds), axis=1)
        variants = np.where(np.r_[masks, ~masks][:, None], learner.typical, table)
        chances = learner.chances(variants.reshape(-1, table.shape[1])).clip(1e-9, 1 - 1e-9)
        without, alone = np.log(chances / (1 - chances)).reshape(2, reasons + 1, len(table))
        return np.asarray((without[-1] - without[:-1] + alone[:-1] - alone[-1]).T / 2).round(6)

    def _name(self, place: int) -> str:
        return self.features[place - 1].name if place else "amount"

    def _phrase(self, place: int, values: Floats, broken: Bools) -> str:
        if not place:
            return "no amount" if np.isnan(values[0]) else f"an amount of {number(values[0])}"
        feature = self.features[place - 1]
        phrase = feature.reason(*values[self._bounds[place] : self._bounds[place + 1]])
        return f"{phrase} (the limit is {number(feature.high or 0)})" if broken[place] else phrase


def _combined(surprises: Floats) -> Floats:
    """The strongest counts in full. Features overlap, so the rest add half of what is notable."""
    notable = np.maximum(surprises - _ORDINARY, 0)
    total = sum(notable[1:], notable[0])  # row by row: NumPy's order depends on the shape
    return np.asarray(surprises.max(axis=0) + (total - notable.max(axis=0)) / 2)
