import os
import signal
import subprocess
import sys
import tomllib
from select import select

import pytest

from tests.conftest import ROOT
from tsmon.errors import InputError
from tsmon_cli.outputs import check_outputs


def test_the_version_is_the_project_s(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"tsmon {version}\n")


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tsmon_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "rich", "sqlalchemy", "streamlit"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_output_and_nothing_else(tmp_path, number):
    os.mkfifo(pipe := tmp_path / "readings.csv")
    (output := tmp_path / "alerts.csv").write_text("old")
    command = [sys.executable, "-m", "tsmon_cli", "replay", pipe, "--alerts", output]
    process = subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    with process, pipe.open("r+b", buffering=0) as feed:
        while not any(copy.stat().st_size for copy in tmp_path.glob("tsmon-*")):
            assert process.poll() is None
            if select([], [feed], [], 0.1)[1]:
                feed.write(b"1\n" * 256)
        assert list(tmp_path.glob(".*.part"))
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert (sorted(tmp_path.iterdir()), output.read_text()) == ([output, pipe], "old")


def test_an_output_is_known_by_any_link(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").hardlink_to(tmp_path / "a.csv")
    with pytest.raises(InputError, match="also an input"):
        check_outputs([tmp_path / "a.csv"], table=tmp_path / "b.csv")
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([], tmp_path / "a.csv", tmp_path / "b.csv")
