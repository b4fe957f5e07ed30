"""`foldwise serve`: MLflow's scoring protocol, with each request read as `predict` reads a file."""

import json
import socket
from collections.abc import Callable
from email.message import Message
from importlib.metadata import version
from typing import Any

import pandas as pd
import uvicorn
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from schemas.errors import InputError, listed, unknown
from schemas.settings.scoring import ScoringSettings
from tasks.operations.scoring import score_table
from tasks.tracking.saved_model import SavedModel

_FORMATS = {"text/csv": "csv", "application/json": "json", "application/vnd.apache.parquet": "parquet"}
_TABLE_KEYS = ("dataframe_records", "dataframe_split", "instances", "inputs")
_OPTIONS = ScoringSettings.model_fields.keys() - {"data", "file_format", "query"}


def serve_model(current: Callable[[], SavedModel], listener: socket.socket) -> None:
    current().model  # noqa: B018 - a model that cannot load should stop the command, not each request
    uvicorn.Server(uvicorn.Config(scoring_app(current), log_level="error")).run([listener])


def scoring_app(current: Callable[[], SavedModel]) -> Starlette:
    """`current` is asked once for each request, so one version scores all of its rows."""

    async def invocations(request: Request) -> Response:
        header = Message()
        header["content-type"] = request.headers.get("content-type", "")
        if (form := _FORMATS.get(header.get_content_type())) is None:
            return _refusal(f"Set the header Content-Type to one of {listed(_FORMATS)}.", 415)
        body, options = await request.body(), _query_options(request.query_params)
        if form == "csv" and header.get_content_charset():
            options.setdefault("encoding", header.get_content_charset())
        try:
            answer = await run_in_threadpool(lambda: _answer(current(), body, form, options))
        except InputError as error:
            return _refusal(str(error), 400)
        return Response(answer, media_type="application/json")

    def ping(request: Request) -> Response:
        return Response("\n", media_type="application/json")

    def mlflow_version(request: Request) -> Response:
        return Response(version("mlflow"), media_type="application/json")

    checks = [Route("/ping", ping), Route("/health", ping), Route("/version", mlflow_version)]
    return Starlette(routes=[Route("/invocations", invocations, methods=["POST"]), *checks])


def _refusal(message: str, status: int) -> Response:
    return JSONResponse({"error_code": "INVALID_PARAMETER_VALUE", "message": message}, status)


def _query_options(query: QueryParams) -> dict[str, Any]:
    return {key.replace("-", "_"): query[key] if len(query.getlist(key)) == 1 else query.getlist(key) for key in query}


def _answer(saved: SavedModel, body: bytes, form: str, options: dict[str, Any]) -> bytes:
    if form == "json":
        body, params = _unwrapped(body)
        options = options | params | {"encoding": "utf-8"}
    for key in options.keys() - _OPTIONS:
        raise unknown("option", key, sorted(_OPTIONS))
    settings = ScoringSettings.of({"bad_rows": "stop"} | options | {"data": body, "file_format": form})
    table = score_table(saved, settings, pd.concat, identifiers=bool(settings.top), truth=False)
    # A program seldom reads findings, so a cell that `predict` would read as blank is refused, unless it opts out.
    for finding in table.findings:
        if finding.code == "bad_value" and settings.bad_rows == "stop":
            raise InputError(finding.message.removesuffix(" Read as blank."))
    rows = table.output.astype(object).where(table.output.notna(), None).to_dict("records")
    answer = {"predictions": rows, "name": saved.name, "version": saved.version, "findings": table.findings}
    return to_json(answer, inf_nan_mode="null", fallback=_plain)


def _unwrapped(body: bytes) -> tuple[bytes, dict[str, Any]]:
    """The table inside a JSON request, and the request's `params`."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not valid JSON: {error}.") from None
    keys = [key for key in _TABLE_KEYS if key in request] if isinstance(request, dict) else []
    if len(keys) != 1:
        raise InputError(f"The request must be a JSON object with exactly one of {listed(_TABLE_KEYS)}.")
    if not isinstance(params := request.get("params") or {}, dict):
        raise InputError('The request\'s params must be an object, such as {"top": 10}.')
    return json.dumps(request[keys[0]]).encode(), {key: value for key, value in params.items() if value is not None}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
