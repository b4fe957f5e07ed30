"""`foldwise schedule`: serve a pipeline file on a cron or an interval."""

import os
import signal
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from zoneinfo import available_timezones

from foldwise.prefect_internals import ever_fires
from foldwise.services import prefect_api
from schemas.errors import InputError, unknown
from schemas.pipeline_file import is_pipeline, merge, read_pipeline
from schemas.settings import PredictSettings, Settings
from schemas.urls import without_login
from tasks.operations.notices import check_urls
from tasks.operations.schedule_notices import hand_to_runs, tell_failure, under_way
from tasks.runtime.versions import digest
from tasks.tracking.links import PREFECT_PORT
from tasks.tracking.workspace import Workspace
from tasks.training.candidates import check_names

_FIELDS = "minute, hour, day of the month, month and weekday"


def serve_schedule(
    pipeline: Path,
    cron: str | None,
    every: float | None,
    timezone: str | None,
    folder: Path | None,
    notify: list[str],
    say: Callable[[str], None],
) -> None:
    if not is_pipeline(pipeline):
        raise InputError(f"{pipeline} is not a pipeline file. `foldwise init DATA --target COL` writes one.")
    pipeline = pipeline.resolve()
    settings = merge(PredictSettings if "out" in read_pipeline(pipeline) else Settings, pipeline, {"workspace": folder})
    assert isinstance(settings, PredictSettings | Settings)
    if isinstance(settings, Settings):
        check_names(settings)
    check_urls(notify or settings.notify)
    hand_to_runs(notify, settings.notify)
    if every is not None and not 1 <= every < 1e9:
        raise InputError("--every needs a number of seconds, at least 1.")
    if timezone and timezone not in available_timezones():
        raise unknown("time zone", timezone, available_timezones())
    # Prefect would take a sixth field for seconds, where most schedulers put the seconds first.
    if cron is not None and len(cron.split()) != (1 if cron.startswith("@") else 5):
        raise _not_cron(cron)
    workspace = Workspace.open(settings.workspace)
    os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
    with prefect_api(workspace, PREFECT_PORT) as api:
        from prefect.client.schemas.objects import ConcurrencyLimitConfig
        from prefect.deployments.runner import EntrypointType
        from prefect.schedules import Cron, Interval
        from tzlocal import get_localzone_name

        from foldwise.deploy import run_pipeline

        timezone = timezone or get_localzone_name() or "UTC"
        try:
            when = Cron(cron, timezone=timezone) if cron else Interval(timedelta(seconds=every or 0), timezone=timezone)
        except ValueError:
            raise _not_cron(cron) from None
        if cron and not ever_fires(cron, timezone):
            raise InputError(f"The cron expression {cron!r} names a day that never comes. Its fields are {_FIELDS}.")
        api.wait_until_up()
        name = f"{''.join(filter(str.isalnum, pipeline.stem))}-{digest(pipeline, workspace.root)[:6]}"
        _drop_missed_runs(f"{run_pipeline.name}/{name}")
        if under_way(pipeline, str(workspace.root), False):
            tell_failure(pipeline, str(workspace.root), "The schedule was killed during a run, and has started again.")
        say(
            f"Serving {pipeline.name} "
            + (f"at '{cron}' ({timezone})" if cron else f"every {every:g} s")
            + f". Runs: {without_login(api.address)}/runs. Ctrl-C stops."
        )
        # Each run is a process that looks for modules in its working folder first. Once started, it comes back.
        os.environ["FOLDWISE_SCHEDULE_FOLDER"] = os.getcwd()
        os.chdir(workspace.root)
        os.environ["FOLDWISE_SCHEDULE_PID"] = str(os.getpid())
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        run_pipeline.serve(
            name,
            schedule=when,
            parameters={"pipeline": str(pipeline), "workspace": str(workspace.root)},
            # A run that comes due while another is under way is cancelled, so none overlap and none queue.
            global_limit=ConcurrencyLimitConfig(limit=1, collision_strategy="CANCEL_NEW"),
            print_starting_message=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )


def _not_cron(cron: str | None) -> InputError:
    return InputError(f"{cron!r} is not a cron expression. Five fields are needed, such as '0 3 * * *': {_FIELDS}.")


def _drop_missed_runs(deployment: str) -> None:
    """Runs that a killed schedule left behind, and the slot that one may still hold."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
    from prefect.states import Crashed

    with get_client(sync_client=True) as client:
        ours = DeploymentFilter(name={"any_": [deployment.partition("/")[2]]})
        unfinished = FlowRunFilter(state={"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}})
        runs = client.read_flow_runs(deployment_filter=ours, flow_run_filter=unfinished)
        for run in runs:
            if run.state.is_scheduled():
                client.delete_flow_run(run.id)
            else:
                client.set_flow_run_state(run.id, Crashed(message="Its schedule was stopped."), force=True)
