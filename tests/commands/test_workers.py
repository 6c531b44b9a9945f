import os

from penalize_cli.batch import workers


def test_workers_start_only_once_the_work_has_repaid_them(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)

    def places(seconds):
        monkeypatch.setattr(workers, "START_SECONDS", seconds)
        return list(workers.Workers().map(lambda i: (i, os.getpid() == here), range(4)))

    here = os.getpid()
    assert places(1000) == [(0, True), (1, True), (2, True), (3, True)]
    assert places(0) == [(0, True), (1, False), (2, False), (3, False)]
