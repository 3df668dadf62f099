"""`python -m training DATA` refits the default detector, and prints its held-out figures."""

import argparse
from pathlib import Path

import numpy as np

from training.candidates import DETECTORS, TESTS, find_candidates
from training.costs import bag_costs
from training.examples import FOLDS, training_examples
from training.figures import SOURCES, false_alerts, faults_caught, public_figures
from training.fit_calibration import fit_calibration
from training.fit_trees import QUICK_ROUNDS, chosen_columns, fit_trees
from training.generator import FAMILIES
from tsmon.detect.scoring.model import SHIPPED, Model

STEPS = ("fit", "folds", "sources", "ablation")


class Fitter:
    def __init__(self, data):
        self.examples = training_examples(data)
        self.candidates = find_candidates(self.examples)
        self.costs = bag_costs(self.candidates, self.examples)

    def fit(self, left_out=lambda example: False, **options):
        used = np.array([not left_out(e) for e in self.examples])[self.candidates.example]
        calibration = fit_calibration(self.candidates, self.examples, used)
        return Model(calibration, TESTS, fit_trees(self.candidates, self.costs * used, **options))


def fit(fitter):
    model = fitter.fit()
    model.save(SHIPPED)
    for family in FAMILIES:
        rate, caught = false_alerts(model, family), faults_caught(model, [family])
        yield f"{family}: {rate:.1f} false alerts in 100,000; {caught}"


def folds(fitter):
    models = [fitter.fit(lambda example, fold=fold: example.fold == fold) for fold in range(FOLDS)]
    for preset in ("default", "light"):
        figures = public_figures(fitter.examples, lambda e: models[e.fold], preset=preset)
        yield f"Cross-validated, {preset}: {figures}"


def sources(fitter):
    for source in SOURCES[:3]:
        model = fitter.fit(lambda example, source=source: example.source == source)
        yield f"Left out, {public_figures(fitter.examples, lambda _, m=model: m, [source])}"


def ablation(fitter):
    """Smaller fits, judged on one fold, each without one detector's features."""
    tested = [example for example in fitter.examples if example.fold == 0]
    for detector in (None, *DETECTORS):
        columns = chosen_columns((detector.fingerprint,) if detector else ())
        model = fitter.fit(lambda example: example.fold == 0, columns=columns, rounds=QUICK_ROUNDS)
        figures = public_figures(tested, lambda _, model=model: model)
        name = detector.name if detector else "nothing"
        yield f"Without {name}: {figures}; {faults_caught(model, series=8)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("steps", nargs="*", help=f"any of {STEPS}; all but the last by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(STEPS):
        parser.error(f"unknown steps: {sorted(unknown)}")
    shared = Fitter(arguments.data)
    for step in arguments.steps or STEPS[:-1]:
        for line in globals()[step](shared):
            print(line, flush=True)
