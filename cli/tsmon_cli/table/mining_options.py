"""What the mining commands share: options, and running a job from its file to its outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from tsmon_cli.table import common as parts
from tsmon_cli.table.common import option


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def column(name: str, text: str) -> Any:
    return option(name, "COLUMN", text)


Share = Annotated[
    float | None,
    option("--min-support --support", "SHARE", "As in 0.05. By default, what shows a fair number."),
]
Count = Annotated[int | None, option("--min-count", "N", "The minimum support, as a count.")]
MinLength = Annotated[int, option("--min-length", "N", "The fewest items in a pattern.")]
MaxLength = Annotated[int | None, option("--max-length", "N", "The most items in a pattern.")]
Limit = Annotated[int | None, option("--limit", "N", "Stop with advice past this many patterns.")]
Top = Annotated[
    int, typer.Option("--top", min=0, max=500, metavar="N", help="Rows to print; -o writes all.")
]
Item = Annotated[str | None, column("--item", "A long table's items.")]


def given(**options: Any) -> dict[str, Any]:
    """Without the options that were left unset, so that the library's defaults apply."""
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class Run:
    file: Path
    top: int
    output: Path | None
    report: Path | None
    save: Path | None = None
    jobs: int | None = None
    also_read: Path | None = None

    def __call__(self, title: str, job: Callable[[], Any]) -> None:
        """`job` reads the file and gives Findings."""
        from tsmon.io import write_table
        from tsmon_cli.console import announce_compiling, note

        outputs = self.output, self.report, self.save
        parts.check_outputs([self.file, self.also_read], *outputs, tables=[self.output])
        announce_compiling()
        with parts.working(title, self.jobs):
            findings = job()
            # Files come first, so that a closed pipe on standard output loses none of them.
            if self.output:
                write_table(findings.rows(), self.output)
            if self.save:
                from tsmon.tables.saving import save_model

                save_model(findings.model, self.save)
        heading = f"{title} in {self.file.name}"
        parts.show(heading, lambda document: findings.lay_out(document, self.top), self.report)
        for path in filter(None, (self.output, self.save)):
            note(f"Wrote {path}.")
