"""Sequences, episodes, subtrees and subgraphs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon_cli.option_groups import with_groups
from tsmon_cli.reading import table_options
from tsmon_cli.table import mining_options
from tsmon_cli.table.mining_options import MiningOutput, MinSupport, given
from tsmon_cli.table.options import TableFile, column, flag, option

commands = typer.Typer()

Time = Annotated[str | None, column("--time", "When each event happened.")]
Encoding = Annotated[str | None, option("--encoding", "NAME", "The text encoding, as cp1251.")]
_GAP = "between steps: a time such as 2h, or a number of steps."


def _file(text: str) -> Any:
    return typer.Argument(metavar="FILE", help=text)


@commands.command()
@table_options
def sequences(
    file: Annotated[Path, _file("A sequence a line, SPMF's format, or a long table.")],
    fields: Any,
    least: MinSupport,
    out: MiningOutput,
    min_gap: Annotated[str | None, option("--min-gap", "GAP", f"The least gap {_GAP}")] = None,
    max_gap: Annotated[str | None, option("--max-gap", "GAP", f"The greatest gap {_GAP}")] = None,
    min_length: mining_options.MinLength = 1,
    max_length: mining_options.MaxLength = None,
    limit: mining_options.Limit = None,
    layout: Annotated[
        str, option("--layout", "auto|lines|long", "How the file is set out.")
    ] = "auto",
    sequence: Annotated[str | None, column("--sequence", "What names the sequences.")] = None,
    item: mining_options.Item = None,
    time: Time = None,
) -> None:
    """Find the steps that many sequences take in the same order."""
    from tsmon.patterns.inputs.loading import RecordLayout, load_sequences
    from tsmon_reports.mining import patterns

    def job(records: Any) -> Any:
        settings = given(min_gap=min_gap, max_gap=max_gap, limit=limit)
        settings |= given(min_length=min_length, max_length=max_length)
        return patterns.sequences(records, least.support(), **settings)

    reading = RecordLayout(layout, sequence, item, time)
    out.run(
        "Sequences", lambda: patterns.on_records(load_sequences(file, reading, fields), job), file
    )


@commands.command()
@table_options
def episodes(
    file: Annotated[Path, _file("A log with a row for each event, such as exported alerts.")],
    fields: Any,
    out: MiningOutput,
    window: Annotated[
        str, option("--window", "SPAN", "The longest that an episode lasts.")
    ] = "10min",
    count: Annotated[int, option("--min-count", "N", "The fewest separate occurrences.")] = 3,
    kind: Annotated[str, option("--kind", "serial|parallel", "In order, or in any.")] = "serial",
    max_length: mining_options.MaxLength = 3,
    confidence: Annotated[
        float, option("--min-confidence --confidence", "SHARE", "How often a rule must hold.")
    ] = 0.5,
    events: Annotated[
        list[str] | None, column("--event", "What names an event. May be repeated.")
    ] = None,
    time: Time = None,
    group: Annotated[str | None, column("--group", "Keep episodes within, say, a machine.")] = None,
    limit: mining_options.Limit = None,
) -> None:
    """Find events that keep coming together, and what follows what."""
    from tsmon_reports.mining import patterns

    def job() -> Any:
        settings = given(min_count=count, kind=kind, max_length=max_length, limit=limit)
        log = TableFile(file, fields).read()
        return patterns.episodes(log, window, events or [], time, group, confidence, **settings)

    out.run("Episodes", job, file)


@commands.command()
@with_groups
def subtrees(
    file: Annotated[Path, _file("A tree a line, written like a(b c(d)).")],
    least: MinSupport,
    out: MiningOutput,
    embedded: Annotated[bool, flag("--embedded", "A child may match any descendant.")] = False,
    unordered: Annotated[bool, flag("--unordered", "Siblings may come in any order.")] = False,
    max_size: Annotated[int | None, option("--max-size", "N", "The most nodes.")] = None,
    limit: mining_options.Limit = None,
    encoding: Encoding = None,
) -> None:
    """Find the rooted subtrees that many trees hold."""
    from tsmon.patterns.inputs.formats import read_trees
    from tsmon_reports.mining.patterns import subtrees

    settings = given(embedded=embedded, ordered=not unordered, max_size=max_size, limit=limit)
    out.run(
        "Subtrees", lambda: subtrees(read_trees(file, encoding), least.support(), **settings), file
    )


@commands.command()
@with_groups
def graphs(
    file: Annotated[Path, _file("gSpan's format: lines of t # N, v ID LABEL and e ID ID LABEL.")],
    least: MinSupport,
    out: MiningOutput,
    induced: Annotated[bool, flag("--induced", "A match may have no further edges.")] = False,
    min_edges: Annotated[int, option("--min-edges", "N", "The fewest edges.")] = 0,
    max_edges: Annotated[int | None, option("--max-edges", "N", "The most edges.")] = None,
    limit: mining_options.Limit = None,
    encoding: Encoding = None,
) -> None:
    """Find the connected subgraphs that many graphs hold."""
    from tsmon.patterns.inputs.formats import read_graphs
    from tsmon_reports.mining.patterns import subgraphs

    settings = given(induced=induced, min_edges=min_edges, max_edges=max_edges, limit=limit)
    out.run(
        "Subgraphs",
        lambda: subgraphs(read_graphs(file, encoding), least.support(), **settings),
        file,
    )
