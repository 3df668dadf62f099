import subprocess
import sys
import tomllib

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


def test_an_output_is_known_by_any_link(tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").hardlink_to(tmp_path / "a.csv")
    with pytest.raises(InputError, match="also an input"):
        check_outputs([tmp_path / "a.csv"], table=tmp_path / "b.csv")
    with pytest.raises(InputError, match="two outputs"):
        check_outputs([], tmp_path / "a.csv", tmp_path / "b.csv")
