"""PostgreSQL."""

import os
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import psycopg

from tests.parts import program
from tests.servers.server import Server, shared


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # a crash, as far as its data goes
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self):
        packaged = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
        initdb = Path(program("initdb", *packaged[::-1])).resolve()
        super().__init__()
        self._postgres = initdb.with_name("postgres")
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [initdb, "data", "--no-sync", "--auth=trust", "--username=tsmon", "-E", "UTF8"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [self._postgres, "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]

    def is_ready(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"store_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://tsmon@{self.address}/{database}"


def shared_postgres():
    return shared(Postgres)
