"""Fits the default detector, on all the examples or with some left out."""

import numpy as np

from training.candidates import TESTS, Candidates, find_candidates
from training.costs import bag_costs
from training.examples import FOLDS, training_examples
from training.fit_calibration import fit_calibration
from training.fit_trees import QUICK_ROUNDS, fit_trees
from tsmon.detect.scoring.model import Model

_SAMPLED = 6  # one made-up series in so many is kept whole, and fits the screen for the others


class Fitter:
    def __init__(self, data):
        self.examples = training_examples(data)
        made_up = np.array([example.fold < 0 for example in self.examples])
        self.whole = ~made_up | (np.arange(len(made_up)) % _SAMPLED == 0)
        first = find_candidates(self.examples, np.flatnonzero(self.whole))
        # The screen sees no real series, so it tells a fold nothing of another's labels.
        costs = bag_costs(first, self.examples) * made_up[first.example]
        screen = fit_trees(first, costs, rounds=QUICK_ROUNDS[:2])
        rest = find_candidates(self.examples, np.flatnonzero(~self.whole), screen)
        self.candidates = Candidates.join([first, rest])

    def fit(self, left_out=lambda example: False, **options):
        found, examples = self.candidates, self.examples
        used = np.array([not left_out(example) for example in examples])
        plain = used & self.whole & [not example.copy for example in examples]
        costs = bag_costs(found, examples) * used[found.example]
        trees = fit_trees(found, costs, **options)
        return Model(fit_calibration(found, examples, plain[found.example]), TESTS, trees)

    def by_fold(self):
        """A function from an example to the model that did not see its fold."""
        models = [self.fit(lambda one, fold=fold: one.fold == fold) for fold in range(FOLDS)]
        return lambda example: models[example.fold]

    def without(self, source):
        """The same, for the examples of a source that no fit saw."""
        model = self.fit(lambda example: example.source == source)
        return lambda _: model
