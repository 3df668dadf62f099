"""`tsmon table`'s commands for patterns, clusters, outliers and recommendations."""

import typer

from tsmon_cli.table import mining_baskets, mining_rows, mining_structures

commands = typer.Typer()
for module in (mining_baskets, mining_structures, mining_rows):
    commands.add_typer(module.commands)
