"""Structured logs: a line of JSON an event, or plain text on a terminal."""

import logging
import sys
from datetime import UTC, datetime
from typing import Any

import msgspec

_log = logging.getLogger("tsmon")
_log.addHandler(logging.NullHandler())


def info(event: str, **fields: Any) -> None:
    _log.info(event, extra={"fields": fields})


def warning(event: str, **fields: Any) -> None:
    _log.warning(event, extra={"fields": fields})


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        fields = getattr(record, "fields", {"logger": record.name})
        if self._as_json:
            return msgspec.json.encode(head | fields, enc_hook=str).decode()
        return " ".join([*head.values(), *(f"{name}={x!r}" for name, x in fields.items())])


def set_up_logs(log_format: str, level: str) -> None:
    """Log to standard error. The Kafka client is heard only at the debug level."""
    handler = logging.StreamHandler()
    as_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler.setFormatter(_Formatter(as_json))
    # The client's own debug lines would show message contents and credentials.
    for name, its_level in (
        ("tsmon", level),
        ("kafka", "info" if level == "debug" else "critical"),
    ):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(its_level.upper())
