"""Prometheus Alertmanager, which passes what it gets on to a webhook."""

import json
from urllib.request import urlopen

from tests.parts import program
from tests.servers.server import Server


class Alertmanager(Server):
    def __init__(self, webhook, group_interval="1s"):
        self._program = program("prometheus-alertmanager", "alertmanager")
        super().__init__()
        self.url = f"http://{self.address}"
        settings = {
            "route": {"receiver": "test", "group_wait": "1s", "group_interval": group_interval},
            "receivers": [{"name": "test", "webhook_configs": [{"url": webhook}]}],
        }
        (self.folder / "settings.yml").write_text(json.dumps(settings))

    def command(self):
        return [
            *(self._program, "--config.file=settings.yml", "--storage.path=data"),
            *(f"--web.listen-address={self.address}", "--cluster.listen-address="),
        ]

    def firing(self):
        with urlopen(f"{self.url}/api/v2/alerts") as answer:
            return json.load(answer)
