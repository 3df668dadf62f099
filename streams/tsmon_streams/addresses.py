"""Addresses written as HOST:PORT."""

import ipaddress
from urllib.parse import urlsplit

from tsmon.errors import InputError


def split_address(address: str, default_port: int | None = None) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        port = default_port if parts.port is None else parts.port
        if parts.hostname and port is not None and not parts.path and "@" not in address:
            return parts.hostname, port
    except ValueError:
        pass
    raise InputError(f"expected an address such as 127.0.0.1:{default_port or 8080}")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
