"""Itemsets, rules and formulas."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon.errors import InputError
from tsmon_cli.reading import table_options
from tsmon_cli.table import common as parts
from tsmon_cli.table import mining_options as mining
from tsmon_cli.table.common import option
from tsmon_cli.table.mining_options import Run, column, flag, given

commands = typer.Typer()

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A basket a line, a long table, or any other table.")
]
Layout = Annotated[str, option("--layout", "auto|lines|long|table", "How the file holds baskets.")]
Basket = Annotated[str | None, column("--basket", "What names a long table's baskets.")]
Bins = Annotated[int, option("--bins", "N", "How many ranges a numeric column is cut into.")]
Containing = Annotated[
    list[str] | None, option("--containing", "ITEM", "An item to require. May be repeated.")
]
Excluding = Annotated[
    list[str] | None, option("--excluding", "ITEM", "An item to leave out. May be repeated.")
]
ItemSupports = Annotated[
    list[str] | None, option("--item-support", "ITEM=SHARE", "An item's own minimum support.")
]
Hierarchy = Annotated[
    Path | None, option("--hierarchy", "FILE", "Lines of an item, its group, and wider groups.")
]
Algorithm = Annotated[
    str, option("--method -m --algorithm", "eclat|apriori|fpgrowth", "All give the same result.")
]


def _on_baskets(file: Path, fields: Any, layout: dict[str, Any], job: Callable[[Any], Any]) -> Any:
    from tsmon.patterns.inputs.loading import RecordLayout, load_baskets
    from tsmon_reports.mining.patterns import on_records

    layout["ignore"] = tuple(layout["ignore"] or ())
    return on_records(load_baskets(file, RecordLayout(**layout), fields), job)


def _constraints(supports: list[str] | None, hierarchy: Path | None, **rest: Any) -> dict[str, Any]:
    from tsmon.patterns.inputs.loading import load_hierarchy

    shares = {}
    for text in supports or ():
        item, _, share = text.rpartition("=")
        try:
            shares[item] = float(share)
        except ValueError:
            raise InputError(f"Write --item-support like caviar=0.001, not {text!r}.") from None
    return given(item_supports=shares, hierarchy=hierarchy and load_hierarchy(hierarchy), **rest)


@commands.command()
@table_options
def itemsets(
    file: File,
    fields: Any,
    support: mining.Share = None,
    count: mining.Count = None,
    kind: Annotated[str, option("--kind", "all|closed|maximal", "Which sets to keep.")] = "all",
    algorithm: Algorithm = "eclat",
    min_length: mining.MinLength = 1,
    max_length: mining.MaxLength = None,
    containing: Containing = None,
    excluding: Excluding = None,
    supports: ItemSupports = None,
    hierarchy: Hierarchy = None,
    error: Annotated[
        float | None, option("--error", "SHARE", "Mine a sample, with supports this far off.")
    ] = None,
    limit: mining.Limit = None,
    layout: Layout = "auto",
    basket: Basket = None,
    item: mining.Item = None,
    ignore: parts.Ignore = None,
    bins: Bins = 4,
    top: mining.Top = 20,
    output: parts.Output = None,
    report: parts.Report = None,
) -> None:
    """Find the sets of items that many baskets hold."""
    from tsmon_reports.mining import patterns

    def job(baskets: Any) -> Any:
        options = _constraints(supports, hierarchy, containing=containing, excluding=excluding)
        options |= given(kind=kind, min_length=min_length, max_length=max_length, limit=limit)
        return patterns.itemsets(
            baskets, patterns.Support(support, count), error, algorithm=algorithm, **options
        )

    reading = {"kind": layout, "owner": basket, "item": item, "ignore": ignore, "bins": bins}
    run = Run(file, top, output, report, also_read=hierarchy)
    run("Itemsets", lambda: _on_baskets(file, fields, reading, job))


@commands.command()
@table_options
def rules(
    file: File,
    fields: Any,
    support: mining.Share = None,
    count: mining.Count = None,
    confidence: Annotated[
        float, option("--min-confidence --confidence", "SHARE", "How often a rule must hold.")
    ] = 0.5,
    lift: Annotated[float, option("--min-lift", "X", "How far it must beat chance.")] = 0.0,
    consequents: Annotated[
        list[str] | None, option("--consequent", "ITEM", "An item that rules may lead to.")
    ] = None,
    widest: Annotated[int, option("--max-consequent", "N", "The most items it leads to.")] = 1,
    redundant: Annotated[
        bool, flag("--keep-redundant", "Keep the rules that a shorter one matches.")
    ] = False,
    test: Annotated[str, option("--test", "fisher|chi_square", "The test of chance.")] = "fisher",
    correction: Annotated[
        str, option("--correction", "holm|bonferroni|fdr", "For the number of rules tried.")
    ] = "holm",
    alpha: Annotated[float, option("--alpha", "P", "The highest corrected p-value.")] = 1.0,
    max_length: mining.MaxLength = None,
    containing: Containing = None,
    excluding: Excluding = None,
    supports: ItemSupports = None,
    hierarchy: Hierarchy = None,
    limit: mining.Limit = None,
    layout: Layout = "auto",
    basket: Basket = None,
    item: mining.Item = None,
    ignore: parts.Ignore = None,
    bins: Bins = 4,
    top: mining.Top = 20,
    output: parts.Output = None,
    report: parts.Report = None,
) -> None:
    """Find association rules: baskets with these items tend to hold that one."""
    from tsmon_reports.mining import patterns

    def job(baskets: Any) -> Any:
        sets = _constraints(supports, hierarchy, containing=containing, excluding=excluding)
        sets |= given(max_length=max_length, limit=limit)
        options = given(min_confidence=confidence, min_lift=lift, consequents=consequents)
        options |= given(max_consequent=widest, drop_redundant=not redundant, limit=limit)
        options |= given(test=test, correction=correction, alpha=alpha)
        return patterns.rules(baskets, patterns.Support(support, count), sets, **options)

    reading = {"kind": layout, "owner": basket, "item": item, "ignore": ignore, "bins": bins}
    run = Run(file, top, output, report, also_read=hierarchy)
    run("Rules", lambda: _on_baskets(file, fields, reading, job))


@commands.command()
@table_options
def formulas(
    file: File,
    fields: Any,
    support: mining.Share = None,
    count: mining.Count = None,
    among: Annotated[
        list[str] | None, option("--among", "ITEM", "An item to use; all by default.")
    ] = None,
    max_length: mining.MaxLength = 3,
    widest: Annotated[int, option("--max-alternatives", "N", "The most items in an 'or'.")] = 2,
    positive: Annotated[bool, flag("--no-negations", "Leave 'not' out.")] = False,
    limit: mining.Limit = None,
    layout: Layout = "auto",
    basket: Basket = None,
    item: mining.Item = None,
    ignore: parts.Ignore = None,
    bins: Bins = 4,
    top: mining.Top = 20,
    output: parts.Output = None,
    report: parts.Report = None,
) -> None:
    """Find frequent Boolean formulas, such as "(tea or coffee) and not sugar"."""
    from tsmon_reports.mining import patterns

    def job(baskets: Any) -> Any:
        options = given(items=among, max_length=max_length, max_alternatives=widest, limit=limit)
        return patterns.formulas(
            baskets, patterns.Support(support, count), negations=not positive, **options
        )

    reading = {"kind": layout, "owner": basket, "item": item, "ignore": ignore, "bins": bins}
    Run(file, top, output, report)("Formulas", lambda: _on_baskets(file, fields, reading, job))
