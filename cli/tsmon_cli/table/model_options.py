"""The options of the commands that fit and test models."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from tsmon_cli.table import options
from tsmon_cli.table.options import TableFile, option

OrderBy = Annotated[str | None, option("--order-by", "COLUMN", "Split by the time in this column.")]


@dataclass
class LabelledFile(TableFile):
    targets: Annotated[
        list[str] | None,
        option(
            "--target -t",
            "COLUMN",
            "What to predict; the last column by default. Repeat for several labels.",
        ),
    ] = None
    task: Annotated[
        str | None, option("--task", "classify|regress", "Inferred from the target.")
    ] = None

    def problem(self, *methods: str | None) -> Any:
        from tsmon.tables.problem import Problem
        from tsmon.tables.recipes import parse_recipe

        frame, ignored = replace(self, ignore=None).read(), list(dict.fromkeys(self.ignore or []))
        targets = self.targets or [name for name in frame if name not in ignored][-1:]
        names = [parse_recipe(method).name for method in methods if method]
        return Problem.of(frame, targets, self.task, names).without(ignored)


@dataclass
class MethodOptions:
    method: Annotated[
        str | None,
        option("--method -m", "METHOD", "A name, or 'name(setting=3)'. c45 or m5 by default."),
    ] = None
    settings: options.Settings = None
    steps: options.Steps = None
    search: Annotated[
        list[str] | None,
        option("--search", "NAME=A,B,C", "Values to try for a setting. May be repeated."),
    ] = None
    measure: Annotated[
        str | None, option("--measure", "NAME", "What a search goes by, such as AUC.")
    ] = None

    def plan(self, task: str) -> Any:
        from tsmon.tables.catalogue import USUAL
        from tsmon.tables.models import Plan
        from tsmon.tables.recipes import Recipe, parse_recipe, parse_settings

        recipe = parse_recipe(self.method or USUAL[task])
        recipe = Recipe(recipe.name, recipe.settings | parse_settings(self.settings or []))
        return Plan(recipe, self.steps or [], parse_settings(self.search or []))


@dataclass
class SplitOptions:
    kind: Annotated[
        str | None,
        option("--split", "KIND", "kfold (the default), holdout, subsample, loo or time."),
    ] = None
    folds: Annotated[int, option("--folds", "N", "For kfold and time.")] = 10
    repeats: Annotated[int | None, option("--repeats", "N", "For kfold and subsample.")] = None
    test_share: Annotated[float, option("--test-share", "SHARE", "For holdout and subsample.")] = (
        1 / 3
    )
    order_by: OrderBy = None
    seed: Annotated[int, option("--seed", "N", "For the splits.")] = 0

    def trial(self, measure: str | None, n_jobs: int | None, progress: Any) -> Any:
        from tsmon.tables.evaluation.runs import Trial
        from tsmon.tables.evaluation.splits import Splits

        kind = self.kind or ("time" if self.order_by else "kfold")
        return Trial(Splits(**vars(replace(self, kind=kind))), measure, n_jobs, progress)
