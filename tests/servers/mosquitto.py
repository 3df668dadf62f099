"""Mosquitto, an MQTT broker."""

import getpass
import signal

from tests.parts import program
from tests.servers.server import Server


class Mosquitto(Server):
    stop_signal = signal.SIGTERM  # it saves its sessions on the way out

    def __init__(self):
        self._program = program("mosquitto", "/usr/sbin/mosquitto")
        super().__init__()
        (self.folder / "mosquitto.conf").write_text(
            f"listener {self.port} 127.0.0.1\nallow_anonymous true\nuser {getpass.getuser()}\n"
            f"persistence true\npersistence_location {self.folder}/\nmax_queued_messages 0\n"
            "allow_duplicate_messages true\n"
        )

    def command(self):
        return [self._program, "-c", "mosquitto.conf"]
