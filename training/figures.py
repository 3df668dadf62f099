"""The figures of a fit, each from the whole engine on series that its model did not see."""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from training.examples import HELD_OUT_SEEDS
from training.generator import FAMILIES, generate
from training.judge import alerts_of, timeline
from tsmon.evaluate import incident_score, nab_score

SOURCES = ("wsd", "kpi", "nab", "ucr")
_ARCHIVE_GRACE = 100  # rows, as the archive's own rule allows
_CLEAN_READINGS = 1_000_000  # of each family


def timelines(examples, model_for, **settings):
    def play(example):
        return timeline(example, alerts_of(example, model_for(example), **settings))

    return Parallel(-1, prefer="threads")(map(delayed(play), examples))


def source_figures(examples, model_for, source, **settings):
    whole = [replace(e, unjudged=[]) for e in examples if e.source == source and not e.copy]
    lines = timelines(whole, model_for, **settings)
    found = incident_score(lines, *[_ARCHIVE_GRACE] * (source == "ucr"))
    counts = f"{found.caught} of {found.incidents} caught, {found.alerts - found.caught} others"
    score = f", score {nab_score(lines):.1f}" if source == "nab" else ""
    return f"F1 {found.f1:.3f}{score} ({counts})"


def public_figures(examples, model_for, sources=SOURCES, **settings):
    return "; ".join(
        f"{source}: {source_figures(examples, model_for, source, **settings)}" for source in sources
    )


def faults_caught(model, families=FAMILIES, series=20):
    seeds = range(HELD_OUT_SEEDS, HELD_OUT_SEEDS + series)
    examples = [generate(family, seed) for family in families for seed in seeds]
    found = incident_score(timelines(examples, lambda _: model))
    return f"{found.caught} of {found.incidents} faults caught, {found.repeats} repeats"


def false_alerts(model, family, readings=_CLEAN_READINGS):
    """In 100,000 readings of clean series, once their habits have shown."""
    examples, judged = [], 0
    while judged < readings / (5 if family == "slow" else 1):
        examples.append(generate(family, 2 * HELD_OUT_SEEDS + len(examples), faulty=False))
        judged += examples[-1].judged().sum()
    return (
        1e5 * np.sum([len(line.raised) for line in timelines(examples, lambda _: model)]) / judged
    )
