import pytest

import tsmon
from tests.offline.samples import assert_same, readings, save
from tests.parts import free_port, missing
from tsmon.errors import InputError, ServiceError
from tsmon.offline import spreading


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


def test_an_error_in_a_job_reaches_the_caller(tmp_path):
    for name in "ab":
        frame = readings().assign(series=[f"{name}{row % 2}" for row in range(1500)])
        save(frame, tmp_path / f"{name}.csv")
    with pytest.raises(InputError, match="limit of 1 series"):
        tsmon.replay(tmp_path, {"max_series": 1}, n_jobs=2)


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
