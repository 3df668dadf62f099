"""`tsmon replay`, `compare` and `tune`."""

import typer

from tsmon_cli.replay import run, tuning

commands = typer.Typer()
for module in (run, tuning):
    commands.add_typer(module.commands)
