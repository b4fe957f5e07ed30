"""Start a flow: refuse what is plainly wrong, skip what is already done, and boot Prefect while the imports go on."""

import errno
import gc
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from foldwise.packages import find_users_modules
from foldwise.prefect_internals import ENGINE_MODULES
from foldwise.services import prefect_api
from mlalgos.catalogue import CLUSTERERS
from schemas.errors import InputError, RunError, SourceAway, TrackingAway, unknown
from schemas.pipeline_file import merge
from schemas.results import ExploreResult, RunResult
from schemas.settings import ExploreSettings, JobSettings, Settings
from tasks.ingestion.files import local_files
from tasks.operations.notices import notifying
from tasks.runtime.progress import announce
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import check_names

# Imported while the server boots, and once for all the workers.
_NEEDED = ("lightgbm", "sklearn.ensemble", "pandera.pandas")
# A run and MLflow both import these, which two threads must not do at once.
_SHARED = ("fastapi", *ENGINE_MODULES, "pyarrow.fs")


def run(source: Any, options: dict[str, Any], started: float) -> RunResult:
    settings = merge(Settings, source, options)
    return notifying(settings, "training", lambda: _train(source, settings, started))


def _train(source: Any, settings: Settings, started: float) -> RunResult:
    check_names(settings)
    local_files(settings)
    find_users_modules(source)
    workspace, snapshot = Workspace.open(settings.workspace), None
    if workspace.last_result(settings.model_name).exists():
        from tasks.ingestion.digest import take_snapshot
        from tasks.operations.last_run import fingerprint, unchanged_result

        with suppress(SourceAway, TrackingAway):  # the flow waits for them
            snapshot = take_snapshot(settings)
            if earlier := unchanged_result(workspace, settings, fingerprint(settings, snapshot.digest)):
                return earlier
    return _run_flow("flows.train:train_flow", settings, started=started, snapshot=snapshot)


def explore(source: Any, options: dict[str, Any]) -> ExploreResult:
    settings = merge(ExploreSettings, source, options)
    for name in set(settings.clusterers) - CLUSTERERS.keys():
        raise unknown("clusterer", name, CLUSTERERS)
    local_files(settings)
    return _run_flow("flows.explore:explore_flow", settings)


@contextmanager
def _naming_a_full_disk(workspace: Workspace) -> Iterator[None]:
    """It surfaces as any error at all, from Prefect's server, SQLite or MLflow."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, InputError) and shutil.disk_usage(workspace.root).free < 2_000_000:
            raise OSError(errno.ENOSPC, "No space left on device") from error
        raise


def _run_flow(path: str, settings: JobSettings, **arguments: Any) -> Any:
    announce("Starting")
    workspace = Workspace.open(settings.workspace)
    with _naming_a_full_disk(workspace), prefect_api(workspace) as api:
        # Imports make millions of objects that live for ever; collecting among them only wastes time.
        gc.disable()
        flow = resolve_name(path)
        import httpx

        for module in (*_NEEDED, *_SHARED):
            import_module(module)
        gc.freeze()
        gc.set_threshold(100_000)
        gc.enable()
        named = flow.with_options(flow_run_name=settings.model_name.replace("{", "(").replace("}", ")"))
        try:
            api.wait_until_up()
            return named(settings, **arguments)
        except httpx.HTTPStatusError as error:
            raise api.worded(error) from None
        except httpx.TransportError:
            raise RunError(
                "Prefect's server went away; was `foldwise ui` or `foldwise schedule` stopped? "
                "The same command picks up from the fits that had finished."
            ) from None
        finally:
            api.flush()
