"""Sequences, episodes, subtrees and subgraphs."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import tsmon
from tsmon_cli.option_groups import option, with_groups
from tsmon_cli.reading import table_options
from tsmon_cli.table import mining_options
from tsmon_cli.table.mining_options import MiningOutput, MinSupport, given
from tsmon_cli.table.options import TableFile

commands = typer.Typer()

Time = Annotated[str | None, option("--time COLUMN", "When each event happened.")]
Encoding = Annotated[str | None, option("--encoding NAME", "The text encoding, as cp1251.")]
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
    min_gap: str | None = option("--min-gap GAP", f"The least gap {_GAP}", None),
    max_gap: str | None = option("--max-gap GAP", f"The greatest gap {_GAP}", None),
    min_length: mining_options.MinLength = 1,
    max_length: mining_options.MaxLength = None,
    limit: mining_options.Limit = None,
    layout: str = option("--layout auto|lines|long", "How the file is set out.", "auto"),
    sequence: str | None = option("--sequence COLUMN", "What names the sequences.", None),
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

    read = partial(load_sequences, file, RecordLayout(layout, sequence, item, time), fields)
    out.run("Sequences", lambda: patterns.on_records(read(), job), file)


@commands.command()
@table_options
def episodes(
    file: Annotated[Path, _file("A log with a row for each event, such as exported alerts.")],
    fields: Any,
    out: MiningOutput,
    window: str = option("--window SPAN", "The longest that an episode lasts.", "10min"),
    count: int = option("--min-count N", "The fewest separate occurrences.", 3),
    kind: str = option("--kind serial|parallel", "In order, or in any.", "serial"),
    max_length: mining_options.MaxLength = 3,
    confidence: float = option(
        "--min-confidence --confidence SHARE", "How often a rule must hold.", 0.5
    ),
    events: list[str] | None = option(
        "--event COLUMN", "What names an event. May be repeated.", None
    ),
    time: Time = None,
    group: str | None = option("--group COLUMN", "Keep episodes within, say, a machine.", None),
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
    embedded: bool = option("--embedded", "A child may match any descendant.", False),
    unordered: bool = option("--unordered", "Siblings may come in any order.", False),
    max_size: int | None = option("--max-size N", "The most nodes.", None),
    limit: mining_options.Limit = None,
    encoding: Encoding = None,
) -> None:
    """Find the rooted subtrees that many trees hold."""
    from tsmon_reports.mining.patterns import subtrees

    settings = given(embedded=embedded, ordered=not unordered, max_size=max_size, limit=limit)
    read = partial(tsmon.patterns.read_trees, file, encoding)
    out.run("Subtrees", lambda: subtrees(read(), least.support(), **settings), file)


@commands.command()
@with_groups
def graphs(
    file: Annotated[Path, _file("gSpan's format: lines of t # N, v ID LABEL and e ID ID LABEL.")],
    least: MinSupport,
    out: MiningOutput,
    induced: bool = option("--induced", "A match may have no further edges.", False),
    min_edges: int = option("--min-edges N", "The fewest edges.", 0),
    max_edges: int | None = option("--max-edges N", "The most edges.", None),
    limit: mining_options.Limit = None,
    encoding: Encoding = None,
) -> None:
    """Find the connected subgraphs that many graphs hold."""
    from tsmon_reports.mining.patterns import subgraphs

    settings = given(induced=induced, min_edges=min_edges, max_edges=max_edges, limit=limit)
    read = partial(tsmon.patterns.read_graphs, file, encoding)
    out.run("Subgraphs", lambda: subgraphs(read(), least.support(), **settings), file)
