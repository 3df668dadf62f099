"""The options of the commands that fit and test models."""

from typing import Annotated

from tsmon_cli.table.common import option

Targets = Annotated[
    list[str] | None,
    option(
        "--target -t",
        "COLUMN",
        "What to predict; the last column by default. Repeat for several labels.",
    ),
]
Task = Annotated[str | None, option("--task", "classify|regress", "Inferred from the target.")]
Method = Annotated[
    str | None,
    option("--method -m", "METHOD", "A name, or 'name(setting=3)'. c45 or m5 by default."),
]
Search = Annotated[
    list[str] | None,
    option("--search", "NAME=A,B,C", "Values to try for a setting. May be repeated."),
]
Measure = Annotated[str | None, option("--measure", "NAME", "What a search goes by, such as AUC.")]
Split = Annotated[
    str | None, option("--split", "KIND", "kfold (the default), holdout, subsample, loo or time.")
]
Folds = Annotated[int, option("--folds", "N", "For kfold and time.")]
Repeats = Annotated[int | None, option("--repeats", "N", "For kfold and subsample.")]
TestShare = Annotated[float, option("--test-share", "SHARE", "For holdout and subsample.")]
OrderBy = Annotated[str | None, option("--order-by", "COLUMN", "Split by the time in this column.")]
Seed = Annotated[int, option("--seed", "N", "For the splits.")]
