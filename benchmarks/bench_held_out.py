"""The default detector on series that its fit did not see. This refits it six times."""

from benchmarks.timing import Figure
from training.figures import false_alerts, faults_caught, source_figures
from training.fitter import Fitter
from training.generator import FAMILIES
from tsmon.detect.scoring.model import SHIPPED, Model

_NAMES = {"wsd": "WSD", "kpi": "KPI, with its later part", "nab": "NAB", "ucr": "UCR"}
_PEERS = {
    "kpi": "river's GaussianScorer, tuned: F1 0.45 on the first part",
    "nab": "ARTime, from its published detections: F1 0.42, score 74.9",
}
_QUIET = 1.0  # false alerts in 100,000 readings


def figures(data):
    fitter, shipped = Fitter(data), Model.load(SHIPPED)
    examples, by_fold = fitter.examples, fitter.by_fold()
    for source, name in _NAMES.items():
        found = source_figures(examples, by_fold, source)
        yield Figure(f"{name}, cross-validated", found, _PEERS.get(source, ""))
    for source in ("wsd", "kpi", "nab"):
        found = source_figures(examples, fitter.without(source), source)
        yield Figure(f"{_NAMES[source]}, left out of the fit", found)
    for source, name in _NAMES.items():
        found = source_figures(examples, by_fold, source, preset="light")
        yield Figure(f"{name}, cross-validated, `light`", found)

    rates = {family: false_alerts(shipped, family) for family in FAMILIES}
    loud = {family: rate for family, rate in rates.items() if rate > _QUIET}
    job = "Generated families with at most 1 false alert in 100,000 readings"
    yield Figure(job, f"{len(rates) - len(loud)} of {len(rates)}")
    others = ", ".join(f"`{family}` {rate:.1f}" for family, rate in loud.items())
    yield Figure("False alerts in 100,000 readings of the others", others or "none")
    yield Figure("Generated faults", faults_caught(shipped))
    in_sample = source_figures(examples, lambda _: shipped, "nab")
    yield Figure("NAB, by the shipped model, which was fitted on it", in_sample)
