"""Columns of Python values, as JSON, sheets, queries and frames hold them, in the dtype that their cells share."""

import datetime
import json
from collections.abc import Collection, Iterator
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from schemas.limits import check_sparse_size

_EXACT_IN_A_FLOAT = 2**53
_PLAIN = {str, int, float, bool, type(None), datetime.datetime, datetime.date, datetime.time, datetime.timedelta}


def typed_frame(frame: pd.DataFrame, wanted: Collection[str] = ()) -> pd.DataFrame:
    """Nested objects become dotted columns, unless `wanted` names them. A column of several types stays `object`."""
    if not any(dtype == np.dtype(object) or isinstance(dtype, pd.ArrowDtype) for dtype in frame.dtypes):
        return frame
    columns = [column for name, cells in frame.items() for column in _columns(name, cells, wanted)]
    typed = pd.DataFrame({place: cells.array for place, (_, cells) in enumerate(columns)}, copy=False)
    return typed.set_axis([name for name, _ in columns], axis=1).set_axis(frame.index)


def _columns(name: Any, cells: pd.Series, wanted: Collection[str]) -> Iterator[tuple[Any, pd.Series]]:
    # Not pandas.json_normalize, which rounds long whole numbers in a field that has a blank.
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = _objects(pa.array(cells.array).to_pylist())
    if cells.dtype != object:
        yield name, cells
        return
    values: Any = np.where(pd.isna(cells.to_numpy()), None, cells.to_numpy())
    types = set(map(type, values))
    if name not in wanted and types <= {dict, type(None)}:
        # A batch in which the object is always null still has the fields that a model reads.
        prefix = f"{name}."
        keys = dict.fromkeys(key for value in values if value for key in value)
        if keys := keys or dict.fromkeys(other.removeprefix(prefix) for other in wanted if other.startswith(prefix)):
            check_sparse_size(len(values), len(keys))
            for key in keys:
                inner = _objects([value.get(key) if value else None for value in values])
                yield from _columns(f"{prefix}{key}", inner, wanted)
            return
    yield name, _in_shared_dtype(_objects(values if types <= _PLAIN else [_plain(value) for value in values]))


def _objects(values: Any) -> pd.Series:
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if isinstance(value, bytes | bytearray | memoryview):
        text = bytes(value).decode(errors="replace")
        return value.hex() if "\ufffd" in text or "\0" in text else text
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu":
        return value
    if isinstance(value, list | tuple | np.ndarray):
        items = [_plain(item) if isinstance(item, Decimal) else item for item in value]
        return items if all(item is None or isinstance(item, Real) for item in items) else _as_json(items)
    return _as_json(value) if isinstance(value, dict) else value


def _as_json(value: Any) -> str:
    return json.dumps(
        value, ensure_ascii=False, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)
    )


def _in_shared_dtype(cells: pd.Series) -> pd.Series:
    kind, blanks = pd.api.types.infer_dtype(cells), pd.isna(cells.to_numpy()).any()
    try:
        if kind == "string":
            return cells.astype("str")
        if kind == "boolean":
            return cells.astype("boolean" if blanks else bool)
        if kind == "integer":
            return cells.astype("Int64" if blanks else "int64")
        if kind in ("floating", "mixed-integer-float"):
            numbers = cells.to_numpy().astype(float)
            rounded = any(isinstance(value, int) for value in cells.to_numpy()[np.abs(numbers) >= _EXACT_IN_A_FLOAT])
            return cells if rounded else pd.Series(numbers, copy=False)
        if kind in ("date", "datetime", "datetime64"):
            return pd.to_datetime(cells)
        if kind in ("timedelta", "timedelta64"):
            return pd.to_timedelta(cells)
    except OverflowError, TypeError, ValueError:
        pass  # No dtype holds them all: whole numbers past 64 bits, or times of several zones.
    return cells
