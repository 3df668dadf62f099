"""`tsmon table`."""

import typer

from tsmon_cli.table import baskets, models, preparation, rows, structures

commands = typer.Typer(
    no_args_is_help=True, help="Mine tables: prepare, predict, cluster and more."
)
for module in (preparation, models, baskets, structures, rows):
    commands.add_typer(module.commands)
