"""PgBouncer in transaction mode, before a PostgreSQL server."""

from tests.parts import program
from tests.servers.server import Server


class PgBouncer(Server):
    def __init__(self, postgres):
        self._program = program("pgbouncer", "/usr/sbin/pgbouncer")
        super().__init__()
        self._postgres, self.user = postgres, postgres.user  # it too refuses to run as root
        self.folder.chmod(0o755)
        (self.folder / "users.txt").write_text('"tsmon" ""\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )

    def command(self):
        return [self._program, "pgbouncer.ini"]

    def new_database(self):
        return self._postgres.new_database().replace(self._postgres.address, self.address)
