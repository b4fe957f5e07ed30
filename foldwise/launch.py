"""Start a flow: refuse what is plainly wrong, skip what is already done, and boot Prefect while the imports go on."""

import gc
import os
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from foldwise.services import prefect_api
from schemas.pipeline_file import is_pipeline, merge
from schemas.results import ExploreResult, RunResult
from schemas.settings import ExploreSettings, JobSettings, Settings
from tasks.ingestion.source import source_file
from tasks.progress import announce
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import check_names


def run(source: Any, options: dict[str, Any], started: float) -> RunResult:
    settings = merge(Settings, source, options)
    check_names(settings)
    source_file(settings)
    # Last on the path, so that a user's own estimator is found and nothing is shadowed.
    sys.path += [str(Path(source).resolve().parent), os.getcwd()] if is_pipeline(source) else [os.getcwd()]
    workspace = Workspace.open(settings.workspace)
    if not settings.force and workspace.last_result(settings.model_name).exists():
        from tasks.ingestion.table import source_digest
        from tasks.tracking.memory import fingerprint, recall

        if earlier := recall(workspace, settings.model_name, fingerprint(settings, source_digest(settings))):
            return earlier
    return _run_flow("flows.train:train_flow", settings, started=started)


def explore(source: Any, options: dict[str, Any]) -> ExploreResult:
    from mlalgos.catalogue import CLUSTERERS
    from schemas.errors import unknown

    settings = merge(ExploreSettings, source, options)
    for name in set(settings.clusterers) - CLUSTERERS.keys():
        raise unknown("clusterer", name, CLUSTERERS)
    source_file(settings)
    return _run_flow("flows.explore:explore_flow", settings)


def _run_flow(path: str, settings: JobSettings, **arguments: Any) -> Any:
    announce("Starting")
    with prefect_api(Workspace.open(settings.workspace)) as api:
        # Imports make millions of objects that live for ever; collecting among them only wastes time.
        gc.disable()
        flow = resolve_name(path)
        import lightgbm  # noqa: F401 - here once, and not in each worker

        gc.freeze()
        gc.enable()
        api.wait_until_up()
        try:
            return flow.with_options(flow_run_name=settings.model_name.replace("{", "(").replace("}", ")"))(
                settings, **arguments
            )
        finally:
            api.flush()
