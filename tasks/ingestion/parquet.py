"""Parquet: one file, or a folder of parts as Spark, Dask and pandas write it."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from schemas.errors import InputError, counted, listed
from schemas.limits import check_width
from tasks.ingestion.source import CHUNK_CELLS, Reading, folder_parts

# The default, nanoseconds, wraps around after the year 2262.
_INT96_UNIT = "us"
# A blank would turn long whole numbers into floats.
_EXACT: dict[Any, Any] = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(source: IO[bytes], reading: Reading) -> Iterator[pd.DataFrame]:
    reading.say("Parquet")
    with pyarrow.parquet.ParquetFile(source, coerce_int96_timestamp_unit=_INT96_UNIT) as file:
        names = _names(file.schema_arrow)
        yield pd.DataFrame(columns=names)  # a file without rows has no batch to carry the names
        yield from map(_frame, file.iter_batches(_rows(names), columns=names))


def read_parts(folder: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """Folders named `column=value` give their rows that column."""
    parts = folder_parts(folder)
    reading.say(f"a folder of {counted(len(parts), 'Parquet part')}")
    options = {
        "source": [str(part) for part in parts],
        "format": pyarrow.dataset.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT),
        "partition_base_dir": str(folder),
    }
    found = pyarrow.dataset.dataset(**options)
    schemas = [part.physical_schema for part in found.get_fragments()]
    if other := next((i for i, schema in enumerate(schemas) if not set(schema.names) & set(schemas[0].names)), None):
        raise InputError(f"{folder} holds different tables: {listed([parts[0].name, parts[other].name])}. Name one.")
    # Later parts may add columns, or widen one from whole numbers to floats.
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    keys = dict.fromkeys(
        level.partition("=")[0] for part in parts for level in part.relative_to(folder).parent.parts if "=" in level
    )
    # A key is spelt in a folder's name, so it is text like a cell of CSV, and `007` keeps its zeros.
    spelt = [pa.field(key, pa.string()) for key in keys if key not in stored.names]
    partitioning = pyarrow.dataset.partitioning(pa.schema(spelt), flavor="hive")
    dataset = pyarrow.dataset.dataset(**options, partitioning=partitioning, schema=pa.schema([*stored, *spelt]))
    names = _names(dataset.schema)
    yield from map(_frame, dataset.to_batches(columns=names, batch_size=_rows(names), batch_readahead=1))


def _names(schema: pa.Schema) -> list[str]:
    names = [name for name in schema.names if not name.startswith(("__index_level_", "__null_dask_index__"))]
    check_width(len(names))
    return names


def _rows(names: list[str]) -> int:
    return max(1, CHUNK_CELLS // max(1, len(names)))


def _frame(batch: pa.RecordBatch) -> pd.DataFrame:
    return batch.to_pandas(
        ignore_metadata=True,
        date_as_object=False,
        integer_object_nulls=True,
        maps_as_pydicts="lossy",
        types_mapper=_EXACT.get,
    )
