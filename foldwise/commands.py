"""What each command does. Imports are inside the functions, so that a command pays only for what it uses."""

import json
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, redirect_stdout, suppress
from typing import Any

from foldwise import terminal
from foldwise.packages import find_users_modules
from schemas.errors import InputError, RunError
from schemas.pipeline_file import merge
from schemas.settings import CheckSettings, OutcomesSettings, PredictSettings
from schemas.urls import without_login

_GATE_FAILED = 3


def _finish(arguments: Namespace, result: Any, show: Callable[[Any], None]) -> None:
    if arguments.json:
        print(result.model_dump_json(ensure_ascii=True))
    else:
        show(result)
    if getattr(result, "interrupted", False):
        raise SystemExit(128 + signal.SIGINT)
    if not all(gate.passed for gate in getattr(result, "gates", [])):
        raise SystemExit(_GATE_FAILED)


def run_command(arguments: Namespace) -> None:
    from foldwise.launch import run

    with terminal.progress(quiet=arguments.json), redirect_stdout(sys.stderr):
        result = run(arguments.source, arguments.options, arguments.started)
    _finish(arguments, result, terminal.show_run)


def explore_command(arguments: Namespace) -> None:
    from foldwise.launch import explore

    with terminal.progress(quiet=arguments.json), redirect_stdout(sys.stderr):
        result = explore(arguments.source, arguments.options)
    _finish(arguments, result, terminal.show_exploration)


def predict_command(arguments: Namespace) -> None:
    from tasks.operations.predict import predict_table

    settings = merge(PredictSettings, arguments.source, arguments.options)
    if settings.out is None:
        raise InputError("Name the file to write with --out FILE.")
    _finish(arguments, predict_table(settings)[0], terminal.show_prediction)


def outcomes_command(arguments: Namespace) -> None:
    from foldwise.monitoring_terminal import show_outcomes
    from tasks.operations.outcomes import record_outcomes

    _finish(arguments, record_outcomes(merge(OutcomesSettings, arguments.source, arguments.options)), show_outcomes)


def history_command(arguments: Namespace) -> None:
    from foldwise.monitoring_terminal import show_history
    from tasks.operations.history import model_history

    _finish(arguments, model_history(arguments.workspace, arguments.name, arguments.out), show_history)


def prune_command(arguments: Namespace) -> None:
    from foldwise.monitoring_terminal import show_pruning
    from tasks.operations.pruning import prune

    _finish(arguments, prune(arguments.workspace, arguments.name, arguments.keep, arguments.dry_run), show_pruning)


def export_command(arguments: Namespace) -> None:
    from foldwise.monitoring_terminal import show_export
    from tasks.operations.exporting import export_model

    result = export_model(arguments.workspace, arguments.name, arguments.folder, arguments.version, arguments.typed)
    _finish(arguments, result, show_export)


def check_command(arguments: Namespace) -> None:
    from tasks.operations.check import check_table

    find_users_modules(arguments.source)
    with redirect_stdout(sys.stderr):  # the user's function may print
        result = check_table(merge(CheckSettings, arguments.source, arguments.options))[0]
    _finish(arguments, result, terminal.show_check)


def list_command(arguments: Namespace) -> None:
    from mlalgos.catalogue.listing import listing

    if arguments.json:
        print(json.dumps(listing()))
    else:
        terminal.show_catalogue(listing())


def init_command(arguments: Namespace) -> None:
    from foldwise.starter import write_starter

    find_users_modules(arguments.source)
    pipeline, contract = write_starter(
        merge(CheckSettings, arguments.source, arguments.options), arguments.out, arguments.force
    )
    terminal.say(f"Wrote {pipeline} and {contract}. Edit them if you like, then:")
    terminal.suggest(["run", pipeline])


def promote_command(arguments: Namespace) -> None:
    from tasks.operations.notices import UNDELIVERED
    from tasks.operations.promoting_by_hand import promote_by_hand

    done = promote_by_hand(arguments.workspace, arguments.name, arguments.version, arguments.reason, arguments.notify)
    terminal.say(done.sentence)
    if not done.delivered:
        terminal.say(UNDELIVERED, "yellow")


def schedule_command(arguments: Namespace) -> None:
    from foldwise.scheduling import serve_schedule

    with suppress(KeyboardInterrupt):
        serve_schedule(
            arguments.pipeline,
            arguments.cron,
            arguments.every,
            arguments.timezone,
            arguments.workspace,
            arguments.notify,
            terminal.say,
        )


def serve_command(arguments: Namespace) -> None:
    from foldwise.services import listen
    from tasks.tracking.registry import find_model
    from tasks.tracking.workspace import Workspace

    saved = find_model(workspace := Workspace.existing(arguments.workspace), arguments.name, arguments.version)
    with listen(arguments.port, insist=True) as listener, suppress(KeyboardInterrupt):
        from tasks.operations.following import ChampionFollower
        from tasks.operations.serving import serve_model

        terminal.say(
            f"Serving version {saved.version} of {saved.name} at "
            f"http://127.0.0.1:{listener.getsockname()[1]}/invocations. Ctrl-C stops."
        )
        with (
            nullcontext(lambda: saved) if arguments.version else ChampionFollower(workspace, saved, terminal.say) as now
        ):
            serve_model(now, listener)


def ui_command(arguments: Namespace) -> None:
    from foldwise.services import child_server, listen, prefect_api
    from tasks.tracking.batch_runs import log_every_models_batches
    from tasks.tracking.links import MLFLOW_PORT, PREFECT_PORT, mlflow_address
    from tasks.tracking.registry import recent_experiments
    from tasks.tracking.runs_view import EXPERIMENTS_PAGE, runs_page
    from tasks.tracking.workspace import Workspace

    workspace = Workspace.open(arguments.workspace, create=False)
    has_server = str(workspace.remote).startswith("http")
    log_every_models_batches(workspace)
    experiments = [] if has_server else recent_experiments(workspace)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        prefect = stack.enter_context(
            prefect_api(workspace, arguments.prefect_port or PREFECT_PORT, bool(arguments.prefect_port))
        )
        servers: list[Any] = [prefect]
        if not has_server and not workspace.live_port("mlflow"):
            listener = listen(arguments.port or MLFLOW_PORT, bool(arguments.port))
            stack.enter_context(workspace.announcing("mlflow", listener.getsockname()[1]))
            servers.append(stack.enter_context(child_server("mlflow", workspace, listener, "/health")))
        for server in servers:
            server.wait_until_up()
        pages = [f"{runs_page(workspace, number)}  ({name})" for number, name in experiments]
        for page in pages or [EXPERIMENTS_PAGE]:
            terminal.say(f"MLflow   {mlflow_address(workspace)}{page}")
        secret = workspace.prefect / "secret"
        login = f"  (log in with the line in {secret})" if secret.exists() else ""
        terminal.say(f"Prefect  {without_login(prefect.address)}/runs{login}")
        terminal.say("Ctrl-C stops both.")
        while not (ended := [server for server in servers if server.process and server.process.poll() is not None]):
            time.sleep(0.5)
        raise RunError(f"A server stopped. Its log is {ended[0].log}.")
