"""`tsmon series`."""

import typer

from tsmon_cli.series import collections, single

commands = typer.Typer(
    no_args_is_help=True, help="Transform, search, classify, cluster and forecast time series."
)
for module in (single, collections):
    commands.add_typer(module.commands)
