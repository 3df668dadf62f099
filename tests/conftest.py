import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
PUBLIC_DATA = Path(os.environ.get("TSMON_DATA", ROOT.parent / "shared" / "data"))
collect_ignore = ["streams/preloaded.py"]  # importing it runs a monitor


def pytest_itemcollected(item):
    """A mark skips a test before any of its fixtures starts, and lets `-m` choose it."""
    if "public_data" in getattr(item, "fixturenames", ()):
        item.add_marker("public_data")
        reason = "the public data sets are absent; set TSMON_DATA to their folder"
        item.add_marker(pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason=reason))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not part of the project."""
    assert PUBLIC_DATA.is_dir(), "take public_data as an argument, so that the test is marked"
    return PUBLIC_DATA


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a `tsmon` command in this process, and give its status and output."""
    from tsmon_cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tsmon", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run
