"""JSON and JSON Lines."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pandas as pd

from schemas.errors import InputError, listed
from schemas.limits import check_sparse_size
from tasks.ingestion.source import Reading

_LINES = 50_000


def read_json(file: TextIO, reading: Reading) -> Iterator[pd.DataFrame]:
    start = list(islice(filter(None, map(str.strip, file)), 2))
    if len(start) == 2 and start[0][0] + start[0][-1] + start[1][0] == "{}{":
        reading.say("JSON Lines")
        # A record may omit its blank fields, so the names are those of the whole file, not of a batch.
        names = list(dict.fromkeys(name for batch in _batches(file) for record in batch for name in record))
        yield from (_frame(batch, names) for batch in _batches(file))
    else:
        reading.say("JSON")
        file.seek(0)
        records = _objects(_records(_load(file.read(), 0), reading), 0)
        yield _frame(records, list(dict.fromkeys(chain.from_iterable(records))))


def _batches(file: TextIO) -> Iterator[list[dict[str, Any]]]:
    file.seek(0)
    lines = ((number, line) for number, line in enumerate(file) if line.strip())
    done = 0
    while batch := [_load(line, number) for number, line in islice(lines, _LINES)]:
        yield _objects(batch, done)
        done += len(batch)


def _load(text: str, offset: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(f"Line {offset + error.lineno} is not valid JSON: {error.msg}.") from None


def _records(content: Any, reading: Reading) -> list[Any]:
    """Records from the usual shapes: a list of them, a wrapper around one, or pandas' orients."""
    if isinstance(content, list):
        names = content[0] if content and isinstance(content[0], list) else []
        if names and all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
            reading.say(f"the first array holds the names: {listed(names, 3)}")
            return [dict(zip(names, row, strict=True)) for row in content[1:]]
        return content
    if not isinstance(content, dict) or not content:
        raise InputError("The JSON file holds no table. Give a list of objects, one for each row.")
    if isinstance(content.get("columns"), list) and isinstance(content.get("data"), list):
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    values = list(content.values())
    tables = [key for key, value in content.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) > 1:
        raise InputError(f"The JSON file holds several tables: {listed(tables)}. Save one of them alone.")
    if tables:
        reading.say(f"the rows under {tables[0]!r}")
        return content[tables[0]]
    if all(isinstance(value, list) for value in values):
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [content]
    if len(values) == 1 and not all(key.isdigit() for key in values[0]):
        return _records(values[0], reading)
    if all(key.isdigit() for key in content) or len(values) > len(values[0]) and not all(map(str.isdigit, values[0])):
        return values
    return [{name: cells.get(row) for name, cells in content.items()} for row in dict.fromkeys(chain(*values))]


def _objects(records: list[Any], done: int) -> list[dict[str, Any]]:
    for row, record in enumerate(records, done + 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {row} of the JSON file is not an object. Give one object for each row.")
    return records


def _frame(records: list[dict[str, Any]], names: list[str]) -> pd.DataFrame:
    check_sparse_size(len(records), len(names))
    # As objects, since a blank would turn long whole numbers into floats.
    return pd.DataFrame(records, columns=names, dtype=object)
