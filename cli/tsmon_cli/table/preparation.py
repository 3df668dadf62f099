"""`tsmon table list | profile | prepare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon.errors import InputError, suggest
from tsmon_cli.reading import table_options
from tsmon_cli.table import common as parts
from tsmon_cli.table.common import option

commands = typer.Typer()

Target = Annotated[str | None, option("--target -t", "COLUMN", "The class or number to predict.")]


@commands.command("list")
def list_methods(
    name: Annotated[str | None, typer.Argument(help="A method, a family or a task.")] = None,
) -> None:
    """List the methods, or explain one and its settings."""
    from tsmon.tables.catalogue import entries
    from tsmon_cli.console import show_table

    known, name = entries(), name and name.replace("-", "_")
    for entry in known:
        if entry.name == name:
            _explain(entry)
    listed = [entry for entry in known if not name or name in (entry.family, *entry.classes)]
    if listed:
        rows = [(e.name, e.family, ", ".join(e.classes), e.source, e.summary) for e in listed]
        show_table(["method", "family", "does", "from", "what it is"], rows)
    elif name not in (names := [entry.name for entry in known]):
        raise InputError(
            f"There is no method, family or task {name!r}. {suggest(str(name), names)}"
        )


def _explain(entry: Any) -> None:
    import inspect

    from tsmon.tables.catalogue import load_class, parameters
    from tsmon_cli.console import say

    say(f"{entry.name}: {entry.summary}.\n")
    for task, home in entry.classes.items():
        settings = ", ".join(f"{name}={value!r}" for name, value in parameters(entry, task).items())
        say(f"To {task}: {home.replace(':', '.')}\nSettings: {settings or 'none'}\n")
    if next(iter(entry.classes.values())).startswith("tsmon."):
        say(f"{(inspect.getdoc(load_class(entry)) or '').partition('>>>')[0].strip()}\n")


@commands.command()
@table_options
def profile(
    file: parts.File,
    fields: Any,
    target: Target = None,
    ignore: parts.Ignore = None,
    nominal: parts.Nominal = None,
    ordinal: parts.Ordinal = None,
    report: parts.Report = None,
) -> None:
    """Describe each column, and test which go together."""
    from tsmon.tables.profiling import profile as profile_of
    from tsmon_reports.tables.results import add_profile

    parts.check_outputs([file], report)
    found = profile_of(parts.read(file, fields, ignore, nominal, ordinal), target)
    parts.show(f"Profile of {file.name}", lambda document: add_profile(document, found), report)


@commands.command()
@table_options
def prepare(
    file: parts.File,
    fields: Any,
    steps: parts.Steps = None,
    output: parts.Output = None,
    target: Target = None,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "A column to pass through. May be repeated.")
    ] = None,
    save: Annotated[Path | None, option("--save", "MODEL", "Save the fitted steps.")] = None,
    like: Annotated[Path | None, option("--like", "MODEL", "Apply saved steps instead.")] = None,
    ignore: parts.Ignore = None,
    nominal: parts.Nominal = None,
    ordinal: parts.Ordinal = None,
    jobs: parts.Jobs = None,
) -> None:
    """Fill in, scale, cut, sample, select, reduce or deduplicate, to give a new table."""
    from tsmon.tables.describing import describe
    from tsmon.tables.preparing import prepare_like, prepare_table
    from tsmon.tables.saving import load_model, save_model
    from tsmon_cli.console import note

    if bool(steps) == bool(like):
        raise InputError("Give either --step, with a name from `tsmon table list`, or --like.")
    parts.check_outputs([file, like], output, save, tables=[output])
    frame = parts.read(file, fields, ignore, nominal, ordinal)
    with parts.working("Preparing", jobs):
        if like:
            table = prepare_like(model := load_model(like), frame)
        else:
            table, model = prepare_table(frame, steps or [], target, keep or [])
    if text := describe(model.estimator):
        note(f"{text}\n")
    note("{:,} rows and {:,} columns became {:,} and {:,}.".format(*frame.shape, *table.shape))
    parts.deliver(table, output)
    if save:
        save_model(model, save)
        note(f"Wrote {save}.")
