"""The built wheel, installed away from the checkout."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from importlib import import_module
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.dashboard.browser import Server
from tests.test_api import LAZY_PACKAGES

PACKAGES = ("tsmon", "tsmon_streams", "tsmon_reports", "tsmon_dashboard", "tsmon_cli")

pytestmark = pytest.mark.xdist_group("wheel")


def python(*arguments, folder, environment=os.environ):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, folder=ROOT)
    (wheel,) = folder.glob("*.whl")
    python("-m", "zipfile", "-e", wheel, folder / "site", folder=folder)
    return folder / "site"


def installed_in(site):
    """An empty kernel cache too, as on a new machine."""
    return {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(site.parent / "cache")}


def test_it_holds_every_file_and_is_what_runs(site, tmp_path):
    for package in PACKAGES:
        source = Path(__import__(package).__file__).parent
        files = [path for path in source.rglob("*.*") if path.suffix != ".pyc"]
        assert not [
            path for path in files if not (site / package / path.relative_to(source)).exists()
        ]
    script = f"for name in {PACKAGES}: print(__import__(name).__file__)"
    places = python("-c", script, folder=tmp_path, environment=os.environ | installed_in(site))
    assert all(Path(place).is_relative_to(site) for place in places.stdout.split())


def test_a_type_checker_sees_the_type_of_every_public_name(site, tmp_path):
    names = [f"{each}.{name}" for each in LAZY_PACKAGES for name in import_module(each).__all__]
    program = ["import tsmon", *(f"reveal_type({name})" for name in names)]
    # With --warn-unused-ignores, this passes only if the wrong argument is noticed.
    program.append("tsmon.replay('a.csv', n_jobs='two')  # type: ignore[arg-type]")
    (tmp_path / "user.py").write_text("\n".join(program))
    done = python(
        *("-m", "mypy", "--warn-unused-ignores", "user.py"),
        folder=tmp_path,
        environment=os.environ | installed_in(site),
    )
    types = dict(zip(names, re.findall('Revealed type is "(.*)"', done.stdout), strict=True))
    assert {"tsmon.replay", "tsmon.series.dtw", "tsmon.tables.C45Classifier"} <= set(types)
    assert [name for name, found in types.items() if found == "Any"] == []


def test_it_replays_a_file_and_says_when_it_compiles(site, tmp_path):
    (tmp_path / "load.csv").write_text("load\n" + "7\n" * 900 + "70\n" + "7\n" * 99)
    first, second = (
        python(
            *("-m", "tsmon_cli", "replay", "load.csv"),
            folder=tmp_path,
            environment=os.environ | installed_in(site),
        )
        for _ in range(2)
    )
    assert "Rose to 70" in first.stdout
    assert "Compiling" in first.stderr
    assert "Compiling" not in second.stderr


def test_it_serves_the_dashboard(site, tmp_path):
    with Server(tmp_path, "dashboard", environment=installed_in(site)) as server:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(server.url, timeout=120) as page:
            assert page.status == 200
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0
