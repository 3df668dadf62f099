"""The entry point. Command modules import heavy packages inside their functions only."""

import atexit
import gc
import sys

import typer

from tsmon.errors import InputError, ServiceError
from tsmon_cli.replay import command as replay
from tsmon_cli.replay import tuning as analysis
from tsmon_cli.series import commands as series
from tsmon_cli.service import commands as service
from tsmon_cli.service import dashboard
from tsmon_cli.table import commands as table

BAD_INPUT = 2
SERVICE_FAILED = 1

app = typer.Typer(
    help="Watch time series and event streams, and raise few, explained alerts.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks can show variables, and so secrets
)
for module in (replay, analysis, service, dashboard):
    app.add_typer(module.commands)
app.add_typer(series.commands, name="series")
app.add_typer(table.commands, name="table")


def main() -> None:
    # Imports make many objects and no garbage, so collecting it would be a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, ServiceError, OSError) as error:
        from tsmon_cli.console import complain

        complain(str(error))
        sys.exit(SERVICE_FAILED if isinstance(error, ServiceError) else BAD_INPUT)
