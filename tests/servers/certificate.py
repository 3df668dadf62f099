"""A self-signed certificate for 127.0.0.1, made afresh for each run."""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.parts import program


@cache
def shared_certificate():
    """A PEM file that holds the key and the certificate, which is its own authority."""
    openssl = program("openssl")
    folder = Path(tempfile.mkdtemp(prefix="tsmon-tls-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key -out cert"
    command = [openssl, *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    both = folder / "both.pem"
    both.write_text((folder / "key").read_text() + (folder / "cert").read_text())
    return both
