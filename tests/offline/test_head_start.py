"""The second process of a first run. `tests/test_wheel.py` makes a real first run."""

import subprocess
from unittest.mock import patch

import pytest

from tsmon.offline import head_start
from tsmon.settings import load_settings


def started(config=None, n_jobs=2, cold=True, error=None):
    """The processes that were started, once the block has ended."""
    processes, popen = [], subprocess.Popen

    def start(*arguments, **options):
        processes.append(popen(*arguments, **options))
        return processes[-1]

    with (
        patch.object(head_start, "awaits_caching", return_value=cold),
        patch.object(subprocess, "Popen", start),
    ):
        try:
            with head_start.head_start(load_settings(config), n_jobs):
                if error:
                    raise error
        except KeyboardInterrupt:
            pass
    return processes


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
def test_the_other_process_does_not_outlive_the_block(error):
    (other,) = started(error=error)
    assert other.returncode is not None


@pytest.mark.parametrize(
    "case", [{"cold": False}, {"n_jobs": 1}, {"config": {"preset": "light"}}], ids=str
)
def test_none_is_started_where_it_would_not_help(case):
    assert started(**case) == []
