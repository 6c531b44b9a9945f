import socket

import numpy as np
import pytest

import penalize_cli
from penalize_cli.batch import workers

AUDIT = "oracle-check --scenario sine --n 100 --reps 20 --format json"


@pytest.fixture
def groups(save, random):
    x = random.random(600)
    return save(g=np.tile(["b", "a", "007"], 200), x=x, y=np.sin(6 * x) + random.standard_normal(600))


def test_each_group_is_an_independent_run(run, groups):
    records = run(f"slope --shape D {groups} --by g --format json").records
    x, y = np.loadtxt(groups, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)
    assert [record["group"] for record in records] == ["b", "a", "007"]
    assert records[1] == penalize_cli.slope(x[1::3], y[1::3], shape="D") | {"group": "a", "keys": {"g": "a"}}
    assert len(run(f"slope --shape D {groups} --by g").out.splitlines()) == 2 + 1 + 3


def test_a_bad_group_or_file_is_reported_while_the_rest_finish(run, groups):
    with open(groups, "a") as file:
        file.write("lone,0.5,1\n")
    ran = run(f"slope --shape D absent.csv {groups} --by g --format json --output out.csv")
    assert ran.code == 2
    assert ["error" in record for record in ran.records] == [True, False, False, False, True]
    assert "2 runs failed" in ran.err
    assert len(np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=2)) == 600


def test_the_results_are_the_same_on_any_workers(run, groups, local_cluster):
    with local_cluster(2, threads_per_worker=1) as cluster:
        for line in (f"slope --shape D {groups} --by g --format json", f"pco {groups} --by g --format json", AUDIT):
            alone = run(line)
            assert alone.code == 0
            assert run(f"{line} --jobs 2") == run(f"{line} --scheduler {cluster.scheduler_address}") == alone


def test_an_unreachable_scheduler_is_a_clear_error(run, groups, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:  # bound, so that no one else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        ran = run(f"slope --shape D {groups} --by g --scheduler tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert ran.code == 2
    assert "cannot reach" in ran.err


def test_large_tasks_travel_in_small_messages():
    shares = [2, 0.5, 0.5, *[0] * 17]
    assert list(map(len, workers._chunks(shares, float))) == [1, 2, 16, 1]
