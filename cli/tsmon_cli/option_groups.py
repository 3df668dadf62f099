"""Options that several commands share are declared once, as the fields of a dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any

import typer

Command = Callable[..., Any]


def option(usage: str, text: str | None, default: Any = ..., **limits: Any) -> Any:
    """`usage` is as the help shows it, as in "--output -o OUT". The name is the default flag."""
    flags = [word for word in usage.split() if word.startswith("-")]
    metavar = " ".join(usage.split()[len(flags) :]) or None
    return typer.Option(default, *flags, metavar=metavar, help=text, **limits)


def with_groups(command: Command) -> Command:
    """Show Typer each dataclass parameter as its fields, and hand the command the dataclass."""
    parameters, groups = [], {}
    for each in parameters_of(command):
        if isinstance(each.annotation, type) and is_dataclass(each.annotation):
            groups[each.name] = each.annotation
            parameters += parameters_of(each.annotation)
        else:
            parameters.append(each)

    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(**{p.name: arguments.pop(p.name) for p in parameters_of(group)})
        command(**arguments)

    return with_parameters(run, command, parameters)


def parameters_of(command: Command) -> list[Parameter]:
    own = signature(command).parameters.values()
    return [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own]


def with_parameters(run: Command, command: Command, parameters: list[Parameter]) -> Command:
    """`run` as Typer will see it: with the command's name and help, and these parameters."""
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
