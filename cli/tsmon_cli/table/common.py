"""What the `tsmon table` commands share: options, reading a table, and showing a result."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon.errors import InputError


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(*flag.split(), metavar=metavar, help=text)


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table: CSV, ARFF, Parquet, JSON or Excel.")
]
Method = Annotated[
    str, option("--method -m", "METHOD", "A name from `tsmon table list`, or 'name(setting=3)'.")
]
Settings = Annotated[
    list[str] | None, option("--set", "NAME=VALUE", "A setting of the method. May be repeated.")
]
Steps = Annotated[
    list[str] | None,
    option(
        "--step -s",
        "STEP",
        "A step of preparation, such as 'pca(n_components=3)'. May be repeated.",
    ),
]
Ignore = Annotated[
    list[str] | None, option("--ignore", "COLUMN", "A column to leave out. May be repeated.")
]
Nominal = Annotated[
    list[str] | None,
    option("--nominal", "COLUMN", "A column whose numbers are categories. May be repeated."),
]
Ordinal = Annotated[
    list[str] | None,
    option("--ordinal", "COLUMN=A,B,C", "A column's categories, lowest first. May be repeated."),
]
Output = Annotated[
    Path | None, option("--output -o", "OUT", "Write CSV, JSON Lines, Parquet or ARFF, by suffix.")
]
Report = Annotated[Path | None, option("--report", "OUT.html", "Write a report with charts.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use; all by default."),
]


def read(
    path: Path,
    fields: Any = None,
    ignore: list[str] | None = None,
    nominal: list[str] | None = None,
    ordinal: list[str] | None = None,
) -> Any:
    """The file as a DataFrame. `fields` comes from the `table_options` decorator."""
    from tsmon.columns import as_frame, require_columns, with_kinds
    from tsmon.io import read_table
    from tsmon_cli.console import announce_compiling, note

    announce_compiling()
    frame = read_table(path, fields)
    for warning in frame.attrs.pop("warnings", []):
        note(warning)
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    frame = as_frame(frame)
    require_columns(frame, ignore or [])
    orders = {}
    for text in ordinal or []:
        name, _, categories = text.partition("=")
        orders[name] = [category.strip() for category in categories.split(",") if categories]
    return with_kinds(frame.drop(columns=ignore or []), nominal or [], orders)


def check_outputs(
    inputs: Iterable[Path | None], *outputs: Path | None, tables: Iterable[Path | None] = ()
) -> None:
    """Refuse, before any work, an output that has no folder or would replace a file in use.

    Those that are also in `tables` must have the suffix of a table's format.
    """
    from tsmon.io import TableWriter

    for path in filter(None, tables):
        TableWriter(path)
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"Cannot write {path}: it must be a file in a folder that exists.")
        for other in taken:
            exist = path.exists() and other.exists()
            if path.samefile(other) if exist else path.resolve() == other.resolve():
                raise InputError(f"Writing {path} would replace {other}. Choose another name.")
        taken.append(path)


@contextmanager
def working(label: str, jobs: int | None) -> Iterator[Callable[[float], None]]:
    """A progress bar, a limit on threads, and each of a library's warnings as one plain line."""
    from joblib import parallel_config
    from threadpoolctl import threadpool_limits

    from tsmon.threads import thread_count
    from tsmon_cli.console import note, progress

    with (
        warnings.catch_warnings(record=True) as caught,
        parallel_config("threading", n_jobs=thread_count(jobs)),
        threadpool_limits(jobs),
        progress(label) as advance,
    ):
        yield advance
    for text in dict.fromkeys(str(warning.message).split("\n")[0] for warning in caught):
        note(f"Note: {text}")


def deliver(table: Any, output: Path | None) -> None:
    """Write a table or, with no file to write, show its first rows."""
    from tsmon.io import write_table
    from tsmon_cli.console import note
    from tsmon_reports.document import add_frame

    if output:
        write_table(table, output)
        note(f"Wrote {output}.")
    else:
        add_frame(Terminal(), table, most=20)
        note("Add --output FILE to write the table.")


class Terminal:
    """A Document that prints. It leaves figures out, and cuts long text short."""

    MOST_LINES = 400
    text_only = True

    def heading(self, text: str, level: int = 2) -> None:
        self.text(f"\n{text}\n{'-' * len(text)}")

    def text(self, text: str) -> None:
        from tsmon_cli.console import say

        say(text)

    def code(self, text: str) -> None:
        lines = text.splitlines()
        self.text("\n".join(lines[: self.MOST_LINES]))
        if len(lines) > self.MOST_LINES:
            self.text(f"... and {len(lines) - self.MOST_LINES:,} more lines, which --report shows.")

    def facts(self, facts: Iterable[tuple[str, object]]) -> None:
        from tsmon_reports.document import written

        pairs = list(facts)
        width = max((len(label) for label, _ in pairs), default=0)
        self.text("\n".join(f"{label:{width}}  {written(value)}" for label, value in pairs))

    def table(self, columns: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
        from tsmon_cli.console import show_table
        from tsmon_reports.document import written

        show_table([str(name) for name in columns], ([*map(written, row)] for row in rows))

    def figure(self, figure: Any) -> None:
        pass


def show(title: str, lay_out: Callable[[Any], None], report: Path | None = None) -> None:
    """Lay a result out on the terminal, and again as an HTML page if one was asked for."""
    lay_out(Terminal())
    if report:
        from tsmon_cli.console import note
        from tsmon_reports.page import Page

        page = Page(title)
        lay_out(page)
        page.write(report)
        note(f"Wrote {report}.")
