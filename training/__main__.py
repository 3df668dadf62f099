"""`python -m training DATA` refits the default detector, and prints its held-out figures."""

import argparse
from pathlib import Path

from training.candidates import DETECTORS
from training.figures import SOURCES, false_alerts, faults_caught, public_figures
from training.fit_trees import QUICK_ROUNDS, chosen_columns
from training.fitter import Fitter
from training.generator import FAMILIES
from tsmon.detect.scoring.model import SHIPPED

STEPS = ("fit", "folds", "sources", "ablation")


def fit(fitter):
    model = fitter.fit()
    model.save(SHIPPED)
    for family in FAMILIES:
        rate, caught = false_alerts(model, family), faults_caught(model, [family])
        yield f"{family}: {rate:.1f} false alerts in 100,000; {caught}"


def folds(fitter):
    model_for = fitter.by_fold()
    for preset in ("default", "light"):
        figures = public_figures(fitter.examples, model_for, preset=preset)
        yield f"Cross-validated, {preset}: {figures}"


def sources(fitter):
    for source in SOURCES[:3]:
        yield f"Left out, {public_figures(fitter.examples, fitter.without(source), [source])}"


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
