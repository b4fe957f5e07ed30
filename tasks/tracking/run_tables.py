"""The tables that a run logged."""

import tempfile

import pandas as pd

from schemas.errors import RunError
from tasks.tracking.client import reaching
from tasks.tracking.workspace import Workspace


def logged_table(workspace: Workspace, run_id: str, name: str) -> pd.DataFrame:
    with reaching(workspace) as client, tempfile.TemporaryDirectory() as folder:
        if name not in {file.path for file in client.list_artifacts(run_id)}:
            raise RunError(f"The run {run_id} has no {name}. It may have been pruned; run it again with force=True.")
        return pd.read_parquet(client.download_artifacts(run_id, name, folder))
