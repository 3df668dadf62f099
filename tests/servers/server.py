"""A real server on loopback, in a temporary folder, that a test can stop and start again."""

import atexit
import shutil
import signal
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.parts import free_port, wait_for


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self, port=None):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="tsmon-server-"))
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        return is_listening(self.port)

    def start(self):
        log = self.folder / "server.log"
        command = list(map(str, self.command()))
        with log.open("ab") as out:
            self.process = subprocess.Popen(
                command, stdout=out, stderr=out, cwd=self.folder, user=self.user
            )
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), command[0], 240)
        if self.process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
        return self

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()
            self.process = None

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.remove()
            raise

    def __exit__(self, *_):
        self.remove()


@cache
def shared(kind):
    """One server of a kind for the whole process, started on first use."""
    server = kind()
    atexit.register(server.remove)
    return server.start()
