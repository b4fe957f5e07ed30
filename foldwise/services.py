"""Servers on loopback that belong to this process and end with it."""

import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from foldwise.prefect_internals import send_queued
from schemas.errors import InputError, RunError
from schemas.pipeline_file import read_toml
from schemas.urls import hide_secrets, without_login
from tasks.runtime.files import replacing
from tasks.tracking.workspace import Workspace

_BOOT_SECONDS = 180
_CLIENT = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # logs go to Prefect's UI, not to the terminal
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
    "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "false",
}


def listen(port: int = 0, insist: bool = False) -> socket.socket:
    """Bound before the server starts, so no one can take the port, and early callers queue."""
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=512)
    except (OSError, OverflowError) as error:
        if insist:
            raise InputError(f"Cannot listen on port {port}: {error}. Pick another.") from None
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    # Its connections inherit this. Without it, each answer's body waits 40 ms for the client to acknowledge the head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@dataclass(frozen=True)
class Server:
    address: str
    health: str
    log: Path | None = None
    process: subprocess.Popen[bytes] | None = None

    def wait_until_up(self) -> None:
        if self.process is None:
            return
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                self.address + self.health, timeout=_BOOT_SECONDS
            ).close()
        except OSError as error:
            with suppress(subprocess.TimeoutExpired):  # it closes the socket before it has written why
                self.process.wait(5)
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2] if self.log else ""
            raise RunError(f"A server did not start: {last or error}. Its log is {self.log}.") from None


@contextmanager
def child_server(kind: str, workspace: Workspace, listener: socket.socket, health: str) -> Iterator[Server]:
    log = workspace.root / "logs" / f"{kind}.log"
    log.parent.mkdir(exist_ok=True)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    command = [
        sys.executable,
        "-P",
        "-m",
        "foldwise.server",
        kind,
        str(workspace.root),
        str(listener.fileno()),
        str(os.getpid()),
    ]
    with listener, log.open("wb") as output:
        # A session of its own, so that after Ctrl-C it is still there to record how the flow ended.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    try:
        yield Server(address, health, log, process)
    finally:
        # Its state is in SQLite, which needs no goodbye.
        process.kill()
        process.wait()


class PrefectApi(Server):
    def wait_until_up(self) -> None:
        if self.process is not None:
            return super().wait_until_up()
        from prefect.client.orchestration import get_client

        with get_client(sync_client=True, httpx_settings={"timeout": _BOOT_SECONDS}) as client:
            try:
                client.read_flows(limit=1)  # the health check asks for no login
            except Exception as error:
                raise self.worded(error) from None
        return None

    def worded(self, error: Exception) -> RunError:
        place, status = without_login(self.address), getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            return RunError(
                f"Prefect at {place} refused the login ({status}). Check PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
            )
        cause = hide_secrets(self.address, str(error)).partition("\n")[0]
        return RunError(
            f"Prefect at {place} does not answer: {cause}. Check PREFECT_API_URL or your Prefect profile; "
            "with PREFECT_API_URL set to nothing, the workspace's own server is used."
        )

    def flush(self) -> None:
        """Prefect records task runs in the background, and loses those still queued when its server stops."""
        from prefect.client.orchestration import get_client

        from flows.stage import TASK_RUNS

        with suppress(Exception), get_client(sync_client=True) as client:
            send_queued()
            for _ in range(60 if self.process else 0):
                recorded = {
                    str(run.id)
                    for run in client.read_task_runs(sort="EXPECTED_START_TIME_DESC", limit=50)
                    if run.state and run.state.is_final()
                }
                if recorded >= TASK_RUNS:
                    break
                time.sleep(0.03)


def prefect_secret(workspace: Workspace) -> str:
    """`user:password` for the workspace's Prefect server, which can start code and so must not be open to all."""
    path = workspace.prefect / "secret"
    with workspace.lock("secret"):
        if not path.exists():
            with replacing(path) as draft:
                draft.touch(0o600)
                draft.write_text(f"foldwise:{secrets.token_urlsafe(18)}")
    return path.read_text()


def _users_api() -> str | None:
    """Prefect cannot be asked, since it would keep the settings that it is imported with."""
    if "PREFECT_API_URL" in os.environ:
        return os.environ["PREFECT_API_URL"]
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    path = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").expanduser()
    content = read_toml(path, 1) if os.path.exists(path) else {}
    active, profiles = os.environ.get("PREFECT_PROFILE") or content.get("active"), content.get("profiles", {})
    return profiles.get(active, {}).get("PREFECT_API_URL")


@contextmanager
def prefect_api(workspace: Workspace, port: int | None = None, insist: bool = False) -> Iterator[PrefectApi]:
    """The user's server, or the one that is up for the workspace, or a new one. Enter before importing Prefect.

    With a `port`, a new server also has the UI and the scheduler, and is offered to other runs.
    """
    os.environ.update(_CLIENT | os.environ)
    if url := _users_api():
        os.environ["PREFECT_API_URL"] = url
        yield PrefectApi(url.removesuffix("/api"), "")
        return
    for variable in ("PREFECT_PROFILE", "PREFECT_PROFILES_PATH"):  # they are for another server
        os.environ.pop(variable, None)
    os.environ["PREFECT_API_AUTH_STRING"], os.environ["PREFECT_HOME"] = (
        prefect_secret(workspace),
        str(workspace.prefect),
    )
    # Asking for a token that the server does not use makes it build every route first.
    tokens = os.environ.get("PREFECT_SERVER_CSRF_PROTECTION_ENABLED", "false")
    os.environ["PREFECT_CLIENT_CSRF_SUPPORT_ENABLED"] = tokens
    os.environ["no_proxy"] = ",".join(
        filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])
    )
    with ExitStack() as stack:
        with workspace.lock("starting"):
            if live := workspace.live_port("prefect"):
                api = PrefectApi(f"http://127.0.0.1:{live}", "")
            else:
                listener = listen(port or 0, insist)
                if port is not None:
                    stack.enter_context(workspace.announcing("prefect", listener.getsockname()[1]))
                kind = "prefect-run" if port is None else "prefect"
                api = PrefectApi(**vars(stack.enter_context(child_server(kind, workspace, listener, "/api/health"))))
        os.environ["PREFECT_API_URL"] = f"{api.address}/api"
        yield api
