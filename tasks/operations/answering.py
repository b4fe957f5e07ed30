"""A request to `serve`, and its answer: for one request alone, or for many single rows together."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic_core import to_json

from schemas.columns import Finding
from schemas.errors import InputError, listed, unknown
from schemas.settings.scoring import ScoringSettings
from tasks.model.worklist import Chunk
from tasks.operations.scoring import ScoredTable, score_table
from tasks.tracking.saved_model import SavedModel

_TABLE_KEYS = ("dataframe_records", "dataframe_split", "instances", "inputs")
_OPTIONS = ScoringSettings.model_fields.keys() - {"data", "file_format", "query"}
_OPTIONS_OF_A_ROW = {"explain", "interval", "carry", "threshold", "bad_rows"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")


@dataclass(frozen=True)
class Request:
    body: bytes
    form: str
    options: dict[str, Any]
    record: dict[str, Any] | None = None  # where it is one row of JSON

    @classmethod
    def of(cls, body: bytes, form: str, options: dict[str, Any]) -> Request:
        record = None
        if form == "json":
            table, params = _unwrapped(body)
            body, record, options = json.dumps(table).encode(), _only_record(table), options | params
        for key in options.keys() - _OPTIONS:
            raise unknown("option", key, sorted(_OPTIONS))
        return cls(body, form, options, record)


def answer(saved: SavedModel, request: Request) -> bytes:
    table = _score(saved, request)
    return _worded(saved, _rows(table), table.findings)


def company(saved: SavedModel, request: Request) -> str | None:
    """Requests with the same key may be scored together. None, where other rows could settle how this one is read."""
    model, record = saved.model, request.record
    if record is None or request.options.keys() - _OPTIONS_OF_A_ROW or not _checks_rows_apart(model):
        return None
    for column in model.input_columns:
        if column.name not in record:
            return None
        spelt = isinstance(cell := record[column.name], str) and column.kind not in ("categorical", "text")
        if spelt and not (column.kind == "datetime" and _ISO_DATE.fullmatch(cell)):
            return None
    return repr((request.options, list(record)))


def _checks_rows_apart(model: Any) -> bool:
    """The code in an older model cannot tell each row's findings."""
    return getattr(model, "checks_rows_apart", False)


def answer_together(saved: SavedModel, requests: list[Request]) -> list[bytes] | None:
    """The answers that each would get alone; None, if one of them has a fault, which only it must hear of."""
    raws: list[pd.DataFrame] = []

    def keep(chunk: Chunk) -> Chunk:
        raws.append(chunk[0])
        return chunk

    joined = Request(json.dumps([request.record for request in requests]).encode(), "json", requests[0].options)
    with suppress(InputError):
        table = _score(saved, joined, tap=lambda chunks: map(keep, chunks))
        if not {"bad_value", "bad_rows"} & {finding.code for finding in table.findings}:
            findings = saved.model.scorer().findings_by_row(pd.concat(raws))
            return [_worded(saved, [row], found) for row, found in zip(_rows(table), findings, strict=True)]
    return None


def _score(saved: SavedModel, request: Request, **more: Any) -> ScoredTable[pd.DataFrame]:
    source = {"data": request.body, "file_format": request.form} | (
        {"encoding": "utf-8"} if request.form == "json" else {}
    )
    settings = ScoringSettings.of({"bad_rows": "stop"} | request.options | source)
    table = score_table(saved, settings, pd.concat, identifiers=bool(settings.top), truth=False, **more)
    # A program seldom reads findings, so a cell that `predict` would read as blank is refused, unless it opts out.
    for finding in table.findings:
        if finding.code == "bad_value" and settings.bad_rows == "stop":
            raise InputError(finding.message.removesuffix(" Read as blank."))
    return table


def _rows(table: ScoredTable[pd.DataFrame]) -> list[dict[str, Any]]:
    return table.output.astype(object).where(table.output.notna(), None).to_dict("records")


def _worded(saved: SavedModel, rows: list[dict[str, Any]], findings: list[Finding]) -> bytes:
    answer = {"predictions": rows, "name": saved.name, "version": saved.version, "findings": findings}
    return to_json(answer, inf_nan_mode="null", fallback=_plain)


def _unwrapped(body: bytes) -> tuple[Any, dict[str, Any]]:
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
    return request[keys[0]], {key: value for key, value in params.items() if value is not None}


def _only_record(table: Any) -> dict[str, Any] | None:
    match table:
        case [dict() as record]:
            pass
        case {"columns": list() as names, "data": [list() as cells]} if len(names) == len(cells):
            record = dict(zip(map(str, names), cells, strict=True))
        case _:
            return None
    return None if any(isinstance(cell, dict | list) for cell in record.values()) else record


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
