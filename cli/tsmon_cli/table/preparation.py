"""`tsmon table list | profile | prepare`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

import tsmon
from tsmon.errors import InputError, suggest
from tsmon_cli import console
from tsmon_cli.option_groups import option
from tsmon_cli.outputs import check_outputs
from tsmon_cli.reading import table_options
from tsmon_cli.table import options
from tsmon_cli.table.options import TableFile
from tsmon_cli.table.output import deliver, show, working

commands = typer.Typer()

Target = Annotated[str | None, option("--target -t COLUMN", "The class or number to predict.")]


@commands.command("list")
def list_methods(
    name: Annotated[str | None, typer.Argument(help="A method, a family or a task.")] = None,
) -> None:
    """List the methods, or explain one and its settings."""
    known, name = tsmon.tables.entries(), name and name.replace("-", "_")
    for entry in known:
        if entry.name == name:
            _explain(entry)
    listed = [entry for entry in known if not name or name in (entry.family, *entry.classes)]
    if listed:
        rows = [(e.name, e.family, ", ".join(e.classes), e.source, e.summary) for e in listed]
        console.show_table(["method", "family", "does", "from", "what it is"], rows)
    elif name not in (names := [entry.name for entry in known]):
        raise InputError(
            f"There is no method, family or task {name!r}. {suggest(str(name), names)}"
        )


def _explain(entry: Any) -> None:

    from tsmon.tables.catalogue import load_class, parameters

    console.say(f"{entry.name}: {entry.summary}.\n")
    for task, home in entry.classes.items():
        settings = ", ".join(f"{name}={value!r}" for name, value in parameters(entry, task).items())
        console.say(f"To {task}: {home.replace(':', '.')}\nSettings: {settings or 'none'}\n")
    if next(iter(entry.classes.values())).startswith("tsmon."):
        text = (inspect.getdoc(load_class(entry)) or "").partition(">>>")[0]
        console.say(f"{text.strip().removesuffix('Example:').strip()}\n")


@commands.command()
@table_options
def profile(
    source: TableFile,
    target: Target = None,
    report: options.Report = None,
) -> None:
    """Describe each column, and test which go together."""
    from tsmon_reports.tables import jobs

    check_outputs([source.file], report)
    show(f"Profile of {source.file.name}", jobs.profile(source.read(), target).lay_out, report)


@commands.command()
@table_options
def prepare(
    source: TableFile,
    steps: options.Steps = None,
    output: options.Output = None,
    target: Target = None,
    keep: list[str] | None = option(
        "--keep COLUMN", "A column to pass through. May be repeated.", None
    ),
    save: Path | None = option("--save MODEL", "Save the fitted steps.", None),
    like: Path | None = option("--like MODEL", "Apply saved steps instead.", None),
    jobs: options.Jobs = None,
) -> None:
    """Fill in, scale, cut, sample, select, reduce or deduplicate, to give a new table."""
    from tsmon.tables.preparing import prepare_rows
    from tsmon_reports.tables.jobs import doubts

    if bool(steps) == bool(like):
        raise InputError("Give either --step, with a name from `tsmon table list`, or --like.")
    check_outputs([source.file, like], save, table=output)
    model = tsmon.tables.load_model(like) if like else None
    keep = model.recipe.get("keep", []) if model else keep or []
    parsed, rows = source.open(model and model.formats), None
    frame = source.inputs(parsed, keep)
    with working("Preparing", jobs):
        if model:
            table = tsmon.tables.prepare_like(model, frame)
        else:
            table, model, rows = prepare_rows(frame, steps or [], target, keep)
    table = parsed.as_written(table, output or ".csv", rows)
    for note in doubts(frame, keep):
        console.note(note)
    if text := tsmon.tables.describe(model.estimator):
        console.note(f"{text}\n")
    console.note(
        "{:,} rows and {:,} columns became {:,} and {:,}.".format(*frame.shape, *table.shape)
    )
    deliver(table, output)
    if save:
        tsmon.tables.save_model(model, save)
        console.note(f"Wrote {save}.")
