"""Follows a page of the manual as its reader would, block by block.

A block that starts with a file's name is saved. An `sh` block is run, in the background if it asks
for a terminal of its own. A `text` block is output to wait for.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import tomlkit

from tests.conftest import ROOT
from tests.parts import free_port, wait_for

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# (\w+\.\w+)\n")
_BACKGROUND = "# in a terminal of its own"
_DOCUMENTED_PORTS = re.compile(r"\b(1883|8080|8501|9000|9090)\b")


def sections(page):
    """The code blocks under each heading, as (language, text)."""
    _, *parts = re.split(r"^## (.+)$", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[::2], map(_BLOCK.findall, parts[1::2]), strict=True))


def shows(output, shown):
    """Whether the output has these lines. `...` is anything, and fractions' digits may differ."""
    pieces = (re.escape(_plain(piece)) for piece in shown.split("..."))
    return re.search(".*?".join(pieces), _plain(output)) is not None


def _plain(text):
    return re.sub(r"\d+\.\d+", "0.0", " ".join(text.split()))


class Reader(ExitStack):
    """`ports` maps documented ports to the test's servers. Any other is given a free one."""

    def __init__(self, folder, ports=None, webhook=None):
        super().__init__()
        self.folder, self._ports, self._webhook = folder, dict(ports or {}), webhook
        self.output = ""  # of the last command that ended
        self._running = {}  # by log
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self._environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}

    def port(self, documented):
        return self._ports.setdefault(documented, free_port())

    def follow(self, blocks):
        for language, text in blocks:
            text = _DOCUMENTED_PORTS.sub(lambda port: str(self.port(int(port[0]))), text)
            if file := FILE.match(text):
                self._save(file[1], text)
            elif language == "sh":
                self._start(text) if _BACKGROUND in text else self.run(text)
            else:
                assert language == "text", f"nothing says what to do with this block:\n{text}"
                self._wait_for(text)

    def _save(self, name, text):
        if name == "tsmon.toml":  # the defaults that a page leaves unsaid: two ports and a wait
            settings = tomlkit.parse(text).unwrap()
            settings |= {"service": {"listen": ""}, "dashboard": {"port": self.port(8501)}}
            settings["notify"]["group_wait"] = "200ms"
            text = tomlkit.dumps(settings)
        (self.folder / name).write_text(text)

    def _shell(self, script, out):
        return subprocess.Popen(
            ["sh", "-ec", script],
            cwd=self.folder,
            env=self._environment,
            stdout=out,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, script):
        process = self._shell(script, subprocess.PIPE)
        self.output, _ = process.communicate()
        assert process.returncode == 0, f"{script}\n{self.output}"
        return self.output

    def _start(self, script):
        log = self.folder / f"terminal-{len(self._running)}.log"
        with log.open("w") as out:
            self._running[log] = self._shell(script, out)
        self.callback(_stop, self._running[log])

    def _screens(self):
        screens = [self.output, *(log.read_text() for log in self._running)]
        pages = list(self._webhook.bodies) if self._webhook else []
        return screens + [f"{page['title']}\n{page['details']}" for page in pages]

    def _wait_for(self, shown):
        def is_shown():
            found = any(shows(screen, shown) for screen in self._screens())
            states = {process.poll() for process in self._running.values()}
            assert found or states == {None}, "it was not shown, and nothing runs to show it"
            return found

        try:
            wait_for(is_shown, "the page's output", 240)
        except (AssertionError, TimeoutError) as error:
            error.add_note("\n".join(["The page shows:", shown, "There is:", *self._screens()]))
            raise


def _stop(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
