"""`foldwise serve`: MLflow's scoring protocol, with each request read as `predict` reads a file."""

import asyncio
import gc
import socket
from collections.abc import Callable
from email.message import Message
from importlib.metadata import version
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from schemas.errors import InputError, listed
from tasks.operations.answering import Request, answer, answer_together, company
from tasks.tracking.saved_model import SavedModel

_FORMATS = {"text/csv": "csv", "application/json": "json", "application/vnd.apache.parquet": "parquet"}
_SMALL_BYTES = 20_000  # a larger request is opened on a thread, so that the others go on


def serve_model(current: Callable[[], SavedModel], listener: socket.socket) -> None:
    current().model  # noqa: B018 - a model that cannot load should stop the command, not each request
    gc.freeze()  # or a full collection passes over all the imports, while every client waits
    uvicorn.Server(uvicorn.Config(scoring_app(current), log_level="error")).run([listener])


class _Gatherer:
    """Single rows that arrive during a scoring are scored next, together: fifty cost little more than one."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[int, str], list[tuple[Request, asyncio.Future[bytes | None]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def answer(self, saved: SavedModel, request: Request) -> bytes:
        if (key := company(saved, request)) is not None:
            if (group := (saved.version, key)) not in self._waiting:
                self._waiting[group] = []
                self._tasks.add(task := asyncio.create_task(self._work(saved, group)))
                task.add_done_callback(self._tasks.discard)
            self._waiting[group].append((request, future := asyncio.get_running_loop().create_future()))
            if (found := await future) is not None:
                return found
        return await run_in_threadpool(answer, saved, request)

    async def _work(self, saved: SavedModel, group: tuple[int, str]) -> None:
        while batch := self._waiting[group]:
            self._waiting[group] = []
            # Whatever goes wrong here goes wrong again for the request at fault, when each is scored alone.
            [answers] = await asyncio.gather(
                run_in_threadpool(answer_together, saved, [request for request, _ in batch]), return_exceptions=True
            )
            for place, (_, future) in enumerate(batch):
                if not future.cancelled():
                    future.set_result(answers[place] if isinstance(answers, list) else None)
        del self._waiting[group]


def scoring_app(current: Callable[[], SavedModel]) -> Starlette:
    """`current` is asked once for each request, so one version scores all of its rows."""
    gatherer = _Gatherer()

    async def invocations(http: HttpRequest) -> Response:
        header = Message()
        header["content-type"] = http.headers.get("content-type", "")
        if (form := _FORMATS.get(header.get_content_type())) is None:
            return _refusal(f"Set the header Content-Type to one of {listed(_FORMATS)}.", 415)
        body, options = await http.body(), _query_options(http.query_params)
        if form == "csv" and header.get_content_charset():
            options.setdefault("encoding", header.get_content_charset())
        try:
            if len(body) <= _SMALL_BYTES:
                request = Request.of(body, form, options)
            else:
                request = await run_in_threadpool(Request.of, body, form, options)
            return Response(await gatherer.answer(current(), request), media_type="application/json")
        except InputError as error:
            return _refusal(str(error), 400)

    def ping(http: HttpRequest) -> Response:
        return Response("\n", media_type="application/json")

    def mlflow_version(http: HttpRequest) -> Response:
        return Response(version("mlflow"), media_type="application/json")

    checks = [Route("/ping", ping), Route("/health", ping), Route("/version", mlflow_version)]
    return Starlette(routes=[Route("/invocations", invocations, methods=["POST"]), *checks])


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error_code": "INVALID_PARAMETER_VALUE", "message": message}, status)


def _query_options(query: QueryParams) -> dict[str, Any]:
    return {key.replace("-", "_"): query[key] if len(query.getlist(key)) == 1 else query.getlist(key) for key in query}
