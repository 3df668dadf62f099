"""`tsmon table train | predict | evaluate | compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon.errors import InputError
from tsmon_cli.reading import table_options
from tsmon_cli.table import common as parts
from tsmon_cli.table import model_options as options
from tsmon_cli.table.common import option

commands = typer.Typer()


def _problem(frame: Any, targets: Any, task: str | None, ignore: Any, methods: Any) -> Any:
    from tsmon.tables.problem import Problem
    from tsmon.tables.recipes import parse_recipe

    ignored = list(dict.fromkeys(ignore or []))
    targets = targets or [name for name in frame if name not in ignored][-1:]
    names = [parse_recipe(method).name for method in methods if method]
    return Problem.of(frame, targets, task, names).without(ignored)


def _plan(task: str, method: str | None, settings: Any, steps: Any, search: Any) -> Any:
    from tsmon.tables.catalogue import USUAL
    from tsmon.tables.models import Plan
    from tsmon.tables.recipes import Recipe, parse_recipe, parse_settings

    recipe = parse_recipe(method or USUAL[task])
    recipe = Recipe(recipe.name, recipe.settings | parse_settings(settings or []))
    return Plan(recipe, steps or [], parse_settings(search or []))


def _splits(kind: str | None, order_by: str | None, **sizes: Any) -> Any:
    from tsmon.tables.evaluation.splits import Splits

    return Splits(kind or ("time" if order_by else "kfold"), order_by=order_by, **sizes)


@commands.command()
@table_options
def train(
    file: parts.File,
    fields: Any,
    targets: options.Targets = None,
    method: options.Method = None,
    settings: parts.Settings = None,
    steps: parts.Steps = None,
    save: Annotated[Path | None, option("--save --output -o", "MODEL", "Save the model.")] = None,
    search: options.Search = None,
    measure: options.Measure = None,
    order_by: options.OrderBy = None,
    task: options.Task = None,
    ignore: parts.Ignore = None,
    nominal: parts.Nominal = None,
    ordinal: parts.Ordinal = None,
    report: parts.Report = None,
    jobs: parts.Jobs = None,
) -> None:
    """Fit a model on every row, show it, and save it."""
    from tsmon.tables.evaluation import runs
    from tsmon.tables.saving import save_model
    from tsmon_cli.console import note
    from tsmon_reports.tables.results import add_model

    parts.check_outputs([file], save, report)
    frame = parts.read(file, fields, None, nominal, ordinal)
    problem = _problem(frame, targets, task, ignore, [method])
    plan = _plan(problem.task, method, settings, steps, search)
    with parts.working("Training", jobs) as advance:
        model = runs.train(
            problem, plan, runs.Trial(_splits(None, order_by), measure, jobs, advance)
        )
    if save:
        save_model(model, save)

    def lay_out(document: Any) -> None:
        document.text(problem.summary())
        add_model(document, model)

    parts.show(f"A model of {file.name}", lay_out, report)
    note(f"Wrote {save}." if save else "Add --save MODEL to keep it.")


@commands.command()
@table_options
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` saved.")],
    file: parts.File,
    fields: Any,
    output: parts.Output = None,
    report: parts.Report = None,
    jobs: parts.Jobs = None,
) -> None:
    """Add a saved model's predictions to a table, and measure them if it has the target."""
    from tsmon.tables.evaluation.runs import evaluate_on
    from tsmon.tables.models import predict_table, unseen_notes, with_predictions
    from tsmon.tables.saving import load_model
    from tsmon_cli.console import note
    from tsmon_reports.tables.results import add_outcome

    parts.check_outputs([model, file], output, report, tables=[output])
    saved, frame = load_model(model), parts.read(file, fields)
    with parts.working("Predicting", jobs):
        table = with_predictions(frame, predict_table(saved, frame))
    for text in unseen_notes(saved, frame):
        note(text)
    parts.deliver(table, output)
    if report or (saved.targets and len(frame.reindex(columns=saved.targets).dropna())):
        outcome = evaluate_on(saved, frame)[1]
        title = f"Against the target in {file.name}"
        parts.show(title, lambda document: add_outcome(document, outcome, title), report)


@commands.command()
@table_options
def evaluate(
    file: parts.File,
    fields: Any,
    targets: options.Targets = None,
    method: options.Method = None,
    settings: parts.Settings = None,
    steps: parts.Steps = None,
    search: options.Search = None,
    measure: options.Measure = None,
    split: options.Split = None,
    folds: options.Folds = 10,
    repeats: options.Repeats = None,
    test_share: options.TestShare = 1 / 3,
    order_by: options.OrderBy = None,
    seed: options.Seed = 0,
    test: Annotated[Path | None, option("--test", "FILE", "Test on this table instead.")] = None,
    curve: Annotated[bool, typer.Option("--learning-curve", help="Also try fewer rows.")] = False,
    task: options.Task = None,
    ignore: parts.Ignore = None,
    nominal: parts.Nominal = None,
    ordinal: parts.Ordinal = None,
    output: parts.Output = None,
    report: parts.Report = None,
    jobs: parts.Jobs = None,
) -> None:
    """Measure a method on rows that it has not seen. --output gets each row's prediction."""
    from tsmon.tables.evaluation import runs
    from tsmon.tables.evaluation.answers import as_table
    from tsmon_reports.tables import results

    if test and split:
        raise InputError("Give either --test or --split.")
    parts.check_outputs([file, test], output, report, tables=[output])
    splits = _splits(
        split, order_by, folds=folds, repeats=repeats, test_share=test_share, seed=seed
    )
    frame = parts.read(file, fields, None, nominal, ordinal)
    problem = _problem(frame, targets, task, ignore, [method])
    plan = _plan(problem.task, method, settings, steps, search)
    with parts.working("Evaluating", jobs) as advance:
        trial = runs.Trial(splits, measure, jobs, advance)
        rows = parts.read(test, fields) if test else None
        model = runs.train(problem, plan, trial) if test or report else None
        if test and model:
            (tested, outcome), how = runs.evaluate_on(model, rows), f"on {test.name}"
        else:
            tested, outcome = problem, runs.evaluate(problem, plan, trial)
            how = f"by {splits.summary(outcome.n_splits)}"
        growth = runs.learning_curve(problem, plan, trial) if curve else None

    def lay_out(document: Any) -> None:
        document.text(problem.summary())
        costs = plan.method.settings.get("costs")
        results.add_outcome(document, outcome, f"{plan.method}, {how}", costs)
        if growth is not None:
            results.add_learning_curve(document, growth)
        if model and not isinstance(document, parts.Terminal):
            results.add_model(document, model)

    parts.show(f"{plan.method} on {file.name}", lay_out, report)
    if output:
        parts.deliver(as_table(tested, outcome), output)


@commands.command()
@table_options
def compare(
    file: parts.File,
    fields: Any,
    targets: options.Targets = None,
    methods: Annotated[
        list[str] | None, option("--method -m", "METHOD", "Give two or more; six by default.")
    ] = None,
    steps: parts.Steps = None,
    split: options.Split = None,
    folds: options.Folds = 10,
    repeats: options.Repeats = None,
    test_share: options.TestShare = 1 / 3,
    order_by: options.OrderBy = None,
    seed: options.Seed = 0,
    task: options.Task = None,
    ignore: parts.Ignore = None,
    nominal: parts.Nominal = None,
    ordinal: parts.Ordinal = None,
    output: parts.Output = None,
    report: parts.Report = None,
    jobs: parts.Jobs = None,
) -> None:
    """Rank methods on the same splits, with paired t-tests against the best."""
    from tsmon.tables.catalogue import PANEL
    from tsmon.tables.evaluation import runs
    from tsmon.tables.evaluation.comparing import ranking
    from tsmon.tables.models import Plan
    from tsmon_reports.tables.results import add_comparison

    if len(names := list(dict.fromkeys(methods or []))) == 1:
        raise InputError("Give at least two methods, or use `tsmon table evaluate` for one.")
    parts.check_outputs([file], output, report, tables=[output])
    splits = _splits(
        split, order_by, folds=folds, repeats=repeats, test_share=test_share, seed=seed
    )
    frame = parts.read(file, fields, None, nominal, ordinal)
    problem = _problem(frame, targets, task, ignore, names)
    names = names or PANEL[problem.task]
    with parts.working("Comparing", jobs) as advance:
        plans = [Plan(name, steps or []) for name in names]
        outcomes = runs.evaluate_all(problem, plans, runs.Trial(splits, None, jobs, advance))
    table = ranking(names, outcomes)

    def lay_out(document: Any) -> None:
        document.text(problem.summary())
        title = f"By {splits.summary(outcomes[0].n_splits)}"
        add_comparison(document, table, dict(zip(names, outcomes, strict=True)), title)

    parts.show(f"Methods on {file.name}", lay_out, report)
    if output:
        parts.deliver(table, output)
