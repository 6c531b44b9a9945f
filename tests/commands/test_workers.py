import os
import weakref
from collections import deque

import numpy as np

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


def test_tasks_that_were_looked_ahead_at_are_let_go_once_done():
    first = deque([np.zeros(1), np.zeros(1)])
    kept = weakref.ref(first[0])
    tasks = workers._before(first, iter([2]))
    next(tasks)
    assert kept() is None
    assert len(list(tasks)) == 2
