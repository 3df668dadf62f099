import importlib.util

import typer

commands = typer.Typer(
    help="Mine tables: prepare, predict, cluster and more.", no_args_is_help=True
)

if importlib.util.find_spec("tsmon_cli.mining"):  # TEMPORARY
    commands.add_typer(importlib.import_module("tsmon_cli.mining").commands)
