import pytest


@pytest.fixture
def local_cluster():
    """Dask serves HTTP even with no dashboard, on port 8787 unless it is given another."""
    from distributed import LocalCluster

    def start(workers=1, **more):
        quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
        return LocalCluster(n_workers=workers, protocol="tcp", host="127.0.0.1", **quiet, **more)

    return start
