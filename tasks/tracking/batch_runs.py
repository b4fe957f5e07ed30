"""Batches as MLflow runs, in an experiment beside their model's.

Importing MLflow takes longer than most scoring, so `predict` leaves this to the next command that has it loaded.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

from schemas.errors import InputError, RunError
from schemas.monitoring import Batch
from tasks.tracking.batches import BatchStore
from tasks.tracking.registry import model_names
from tasks.tracking.workspace import Workspace


def log_batches(workspace: Workspace, name: str) -> None:
    """Those that are new or have new outcomes. They are safe on disk, so where MLflow fails they wait for next time."""
    store = BatchStore(workspace, name)
    if workspace.read_only or all(batch.logged for batch in store.all()):
        return
    from tasks.tracking.client import reaching
    from tasks.tracking.runs import open_experiment

    with suppress(InputError, RunError), store.lock():
        # No model's name holds a slash.
        experiment = open_experiment(workspace, f"{name}/batches")
        with reaching(workspace) as client:
            for batch in store.all():
                if not batch.logged:
                    store.update(batch.model_copy(update={"run_id": _log(client, experiment, batch), "logged": True}))


def log_every_models_batches(workspace: Workspace) -> None:
    if (workspace.root / "batches").exists():
        for name in model_names(workspace):
            log_batches(workspace, name)


def _log(client: Any, experiment: str, batch: Batch) -> str:
    from mlflow.entities import Metric, Param, RunTag

    scored_at = int(datetime.fromisoformat(batch.time).timestamp() * 1000)
    identity = f"{batch.number} {batch.time}"
    # Found by its tag, since a process may be killed before it has noted the run's id, or the run be deleted.
    found = client.search_runs([experiment], f"tags.`foldwise.batch` = '{identity}'")
    run = found[0] if found else None
    run = run or client.create_run(experiment, scored_at, {"foldwise.batch": identity}, f"batch {batch.number}")
    metrics = {f"live_{name}": score for name, score in batch.scores.items()}
    metrics |= {"rows": batch.rows, "drifted_columns": len(batch.drift), "outcomes": batch.matched}
    metrics |= {f"tested_{batch.metric}": batch.tested} if batch.tested is not None else {}
    # Of two values at one step, MLflow shows the later.
    later = max(scored_at, int(datetime.now().timestamp() * 1000)) if found else scored_at
    client.log_batch(
        run.info.run_id,
        [Metric(name, float(value), later, batch.number) for name, value in metrics.items()],
        [Param("version", str(batch.version)), Param("source", batch.source[:5_000])],
        [RunTag("drift", ", ".join(batch.drift)[:5_000]), RunTag("degraded", str(batch.degraded))],
    )
    client.set_terminated(run.info.run_id, end_time=scored_at)
    return run.info.run_id
