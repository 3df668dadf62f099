"""The commands of the live service, its store and its dashboard."""

import typer

from tsmon_cli.service import dashboard, live, store

commands = typer.Typer()
for module in (live, store, dashboard):
    commands.add_typer(module.commands)
