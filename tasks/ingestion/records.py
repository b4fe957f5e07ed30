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
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    start = list(islice(lines, 2))
    if (
        len(start) == 2
        and start[0][1].rstrip().endswith("}")
        and start[1][1].lstrip().startswith("{")
        and start[0][1].lstrip()[0] == "{"
    ):
        reading.say("JSON Lines")
        rest = chain(start, lines)
        while batch := [_load(line, number - 1) for number, line in islice(rest, _LINES)]:
            yield _frame(batch)
    else:
        reading.say("JSON")
        file.seek(0)
        yield _frame(_records(_load(file.read(), 0), reading))


def _load(text: str, offset: int) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(f"Line {offset + error.lineno} is not valid JSON: {error.msg}.") from None


def _records(content: Any, reading: Reading) -> list[Any]:
    """Records from the usual shapes: a list of them, a wrapper around one, or pandas' orients."""
    if isinstance(content, list):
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


def _frame(records: list[Any]) -> pd.DataFrame:
    for row, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {row} of the JSON file is not an object. Give one object for each row.")
    check_sparse_size(len(records), len(set().union(*records)))
    # As objects, since a blank would turn long whole numbers into floats.
    return pd.DataFrame(records, dtype=object)
