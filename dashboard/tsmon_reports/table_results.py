"""Each result about a table, laid out once for the terminal, the report and the dashboard."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tsmon.tables.describing import describe, final_model
from tsmon.tables.evaluation.predictions import Classification, Labelling, Predictions
from tsmon.tables.profiling import PAIRED_COLUMNS, SAMPLE_ROWS, Profile
from tsmon.tables.saving import SavedModel
from tsmon_reports.figures import table_charts as charts
from tsmon_reports.sheet import Sheet, add_figure, add_frame

_MOST_CLASSES = 30


def add_profile(sheet: Sheet, profile: Profile) -> None:
    sheet.facts(profile.facts.items())
    if profile.facts["rows"] > SAMPLE_ROWS:
        sheet.text(f"Figures on neighbours and pairs of rows are from {SAMPLE_ROWS:,} rows.")
    sheet.heading("Columns")
    add_frame(sheet, profile.columns, 1000)
    if len(profile.numbers):
        sheet.heading("Numbers")
        add_frame(sheet, profile.numbers, 1000)
    if profile.counts:
        add_figure(sheet, charts.distributions, profile.counts)
    if len(profile.pairs):
        sheet.heading("Columns that go together")
        if profile.facts["columns"] > PAIRED_COLUMNS:
            sheet.text(f"Among the first {PAIRED_COLUMNS} columns, and with any target.")
        add_frame(sheet, profile.pairs, 30)


def add_model(sheet: Sheet, model: SavedModel) -> None:
    sheet.heading(f"Model: {', then '.join([*model.recipe['steps'], model.recipe['method']])}")
    if hasattr(tree := final_model(model.estimator), "outline"):
        add_figure(sheet, charts.tree_chart, tree.outline())
    if text := describe(model.estimator):
        sheet.code(text)
    else:
        sheet.text("This kind of model has no readable form.")


def add_outcome(sheet: Sheet, outcome: Predictions, title: str, costs: Any = None) -> None:
    sheet.heading(title)
    measures = outcome.measures()
    if costs and isinstance(outcome, Classification):
        measures["mean cost"] = outcome.mean_cost(costs)
    sheet.facts(measures.items())
    if isinstance(outcome, Labelling):
        sheet.heading("Each target", 3)
        add_frame(sheet, outcome.by_target)
    elif isinstance(outcome, Classification):
        _add_classes(sheet, outcome)
    else:
        add_figure(sheet, charts.predictions_chart, outcome)


def _add_classes(sheet: Sheet, outcome: Classification) -> None:
    sheet.heading("Each class", 3)
    add_frame(sheet, outcome.by_class)
    if len(outcome.classes) <= _MOST_CLASSES:
        sheet.heading("Confusion", 3)
        pairs = list(zip(outcome.classes, outcome.confusion.tolist(), strict=True))
        short = sum(map(len, outcome.classes)) <= 60
        heads = outcome.classes if short else [str(at + 1) for at in range(len(pairs))]
        rows = [
            [name if short else f"{at} {name}", *row] for at, (name, row) in enumerate(pairs, 1)
        ]
        sheet.table(["true \\ predicted", *heads], rows)
    add_figure(sheet, charts.confusion_chart, outcome)
    if curves := charts.class_curves(outcome):
        add_figure(sheet, charts.roc_chart, curves)
        add_figure(sheet, charts.lift_chart, curves)


def add_learning_curve(sheet: Sheet, curve: pd.DataFrame) -> None:
    sheet.heading("Learning curve")
    add_frame(sheet, curve)
    add_figure(sheet, charts.learning_chart, curve, curve.columns[1])


def add_comparison(
    sheet: Sheet, ranking: pd.DataFrame, outcomes: Mapping[str, Predictions], title: str
) -> None:
    sheet.heading(title)
    add_frame(sheet, ranking.drop(columns=["95% low", "95% high"], errors="ignore"))
    sheet.text("p is a paired t-test against the best, corrected for shared rows and many tests.")
    ordered = {name: outcomes[name] for name in ranking["method"]}
    add_figure(sheet, charts.folds_chart, ordered)
    pairs = [(name, o) for name, o in ordered.items() if isinstance(o, Classification)]
    if pairs and len(rare := list(charts.class_curves(pairs[0][1]))) == 1:
        curves = {name: outcome.curves(outcome.classes.index(rare[0])) for name, outcome in pairs}
        add_figure(sheet, charts.roc_chart, curves, f"ROC for {rare[0]}")
