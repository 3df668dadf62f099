"""The options that override what a reader infers, shared by every command that reads files."""

from collections.abc import Mapping
from inspect import Parameter
from typing import Annotated, Any

import typer

import tsmon
from tsmon_cli.option_groups import Command, parameters_of, with_groups, with_parameters


def _one(flag: str, metavar: str, text: str, kind: Any = str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text)]


def _many(flag: str, text: str) -> Any:
    return _one(flag, "COLUMN", f"{text} May be repeated.", list[str])


_ROLES = {
    "time": _many("--time", "The time column; '' numbers the rows."),
    "key": _many("--key", "A column that names the series; '' for none."),
    "values": _many("--value", "A column to monitor."),
    "event_id": _one("--event-id", "COLUMN", "The column that identifies an event; '' for none."),
    "ignore": _many("--ignore", "A column to leave out."),
}
_SPELLING = {
    "zone": _one("--zone", "NAME", "The zone of times that name none, such as Europe/Berlin."),
    "time_format": _one("--time-format", "FORMAT", "A strptime pattern, a unit (s, ms) or excel."),
    "date_order": _one("--date-order", "dmy|mdy|ymd", "The order of day, month and year."),
    "decimal": _one("--decimal", ".|,", "The decimal mark."),
    "format": _one("--format", "NAME", "csv, json, parquet, excel, arff or line."),
    "separator": _one("--separator", "CHARACTER", "What parts the cells; or tab, or space."),
    "encoding": _one("--encoding", "NAME", "The text encoding, such as cp1251."),
    "header_line": _one("--header-line", "N", "The line of the column names; 0 for none.", int),
    "sheet": _one("--sheet", "NAME", "The sheet of a workbook."),
    "points": _one("--points", "PATH", "The list of rows in a JSON document, as in data.items."),
}


def reading_options(command: Command) -> Command:
    """Like `with_groups`, and replace the `fields` parameter with every reading option."""
    return _with_options(command, _ROLES | _SPELLING)


def table_options(command: Command) -> Command:
    """The same, without the options that give columns a role in a series."""
    return _with_options(command, _SPELLING)


def _with_options(command: Command, options: Mapping[str, Any]) -> Command:
    flat = with_groups(command)

    def run(**arguments: Any) -> None:
        from tsmon.options import convert

        given = {name: arguments.pop(f"reading_{name}", None) for name in options}
        chosen = {
            name: [item for item in value if item] if isinstance(value, list) else value
            for name, value in given.items()
            if value not in (None, [])
        }
        flat(**arguments, fields=convert(chosen, tsmon.io.Fields))

    parameters = [each for each in parameters_of(flat) if each.name != "fields"]
    parameters += [
        Parameter(f"reading_{name}", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in options.items()
    ]
    return with_parameters(run, command, parameters)
