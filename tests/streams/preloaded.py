"""`tsmon run`, with its imports done and its kernels loaded, so that a fork starts at once."""

import os
import sys

from tests.streams.running import messages, readings, settings_for
from tsmon.monitors.build import build_processor
from tsmon_cli.main import main
from tsmon_streams.codecs import build_codec

_monitor, _batch = settings_for("unused").monitors[0], readings(faults=0.01)
_processor = build_processor(_monitor)
_processor.process(build_codec().decode(messages(_batch)).batch)
_processor.tick(int(_batch.times[-1]))
for _module in ("tsmon_streams.sources.kafka", "sqlalchemy.dialects.postgresql.psycopg", "psycopg"):
    __import__(_module)


def run(settings, log):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), sys.stderr.fileno())
    sys.argv = ["tsmon", "run", str(settings)]
    main()
