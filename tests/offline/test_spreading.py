from unittest.mock import patch

import pandas as pd
import pytest

import tsmon
from tests.offline.samples import assert_same, long, readings, save
from tests.parts import free_port, missing
from tsmon.errors import InputError, ServiceError
from tsmon.offline import groups, playing, spreading
from tsmon.offline.summary import quality_lines


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    for number, rows in enumerate([6000, 1200, 3000, 1500]):
        save(readings(rows=rows, seed=number), tmp_path / "data" / f"pump{number}.csv")
    return tmp_path / "data"


@pytest.fixture
def distributed():
    try:
        import distributed
    except ImportError:
        missing("the dask extra is not installed")
    return distributed


def test_the_files_written_do_not_depend_on_the_jobs(cli, folder, tmp_path):
    written = []
    for jobs in (1, 3):
        alerts, scores = tmp_path / f"alerts{jobs}.csv", tmp_path / f"scores{jobs}.csv"
        done = cli("replay", folder, "--jobs", jobs, "--alerts", alerts, "--scores", scores)
        assert done.returncode == 0
        written.append((alerts.read_text(), scores.read_text()))
    assert written[0] == written[1]
    assert written[0][1].count("\n") == 11_701


@pytest.mark.parametrize("wide", [False, True])
def test_threads_share_the_series_of_one_input_and_give_the_same(monkeypatch, wide):
    """One series stops and one pauses, so silence must be timed by other threads' rows."""
    monkeypatch.setattr(playing, "WORTH_SHARING", 1)
    monkeypatch.setattr(groups, "BATCH_READINGS", 400)
    parts = [readings(name, seed=seed) for seed, name in enumerate("abcde")]
    for seconds, part in enumerate(parts):
        part["timestamp"] += pd.Timedelta(seconds=7 * seconds * (seconds > 1))
    frame = long(parts[0][:1200], parts[1].drop(range(600, 800)), *parts[2:4], parts[4][-9:])
    if wide:
        frame["flow"] = frame["value"] * 2
    alone = tsmon.replay(frame, n_jobs=1)
    assert (alone.alerts["kind"] == "silent").sum() == (4 if wide else 2)
    with patch.object(playing, "Team", wraps=playing.Team) as team:
        shared = tsmon.replay(frame, n_jobs=3)
    assert len(team.call_args.args[0]) == 3
    assert_same(shared, alone)
    assert quality_lines(shared) == quality_lines(alone)


def test_an_error_in_a_job_reaches_the_caller(folder):
    failing = patch.object(playing.Job, "_open", side_effect=InputError("no room"))
    with failing, pytest.raises(InputError, match="no room"):
        tsmon.replay(folder, n_jobs=2)


def test_a_dask_cluster_gives_the_same(folder, distributed):
    config = {"silent_after": "10m"}
    alone = tsmon.replay(folder, config, n_jobs=1)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=folder.parent / "dask",
    ) as cluster:
        spread = tsmon.replay(folder, config, cluster=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 4
    assert len(alone.alerts) >= 4
    assert_same(spread, alone)


def test_a_scheduler_that_does_not_answer_is_named(folder, distributed, monkeypatch):
    monkeypatch.setattr(spreading, "_CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(ServiceError, match=address):
        tsmon.replay(folder, cluster=address)
