"""A Dask cluster on loopback that grows, loses its workers, and loses its scheduler."""

import os
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import alive, background, free_port, listening, wait_for

from schemas.errors import RunError
from tasks.runtime.dask_pool import DaskPool
from tasks.runtime.pool import Job

pytestmark = pytest.mark.slow
DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with ExitStack() as stack:

        def add_worker():
            command = DASK, "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK
            worker = stack.enter_context(background(*command, cwd=tmp_path))
            wait_for(lambda: "Registered to" in worker.log.read_text())
            return worker

        scheduler = stack.enter_context(background(DASK, "scheduler", "--port", port, *LOOPBACK, cwd=tmp_path))
        wait_for(lambda: listening(port))
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=[add_worker()], add_worker=add_worker)


def naps(count, seconds=0.2):
    return [Job(lambda rows: time.sleep(seconds) or os.getppid()) for _ in range(count)]


def test_a_late_worker_is_used_and_none_keeps_a_process_or_the_rows(cluster):
    from distributed import Client

    with closing(DaskPool("the rows", cluster.address)) as pool:
        results = pool.run(naps(500))
        next(results)
        cluster.workers.append(late := cluster.add_worker())
        assert any(outcome.value == late.pid and pool.size == 2 for _, outcome in results)
        children = [child for worker in cluster.workers for child in worker.children()]
        assert len(children) >= 2
    wait_for(lambda: not alive(children), 30)
    with Client(cluster.address, set_as_default=False) as client:
        wait_for(lambda: not any(client.has_what().values()), 30)


@pytest.mark.parametrize("lost, message", [("workers", "no worker for 8 s"), ("scheduler", "scheduler .* went away")])
def test_a_run_stops_when_the_cluster_is_gone_for_good(cluster, lost, message):
    with closing(DaskPool("the rows", cluster.address, patience=8)) as pool:
        results = pool.run(naps(50))
        assert next(results)[1].status == "done"
        (cluster.scheduler if lost == "scheduler" else cluster.workers[0]).kill()
        with pytest.raises(RunError, match=message):
            assert all(outcome.status == "done" for _, outcome in results)
