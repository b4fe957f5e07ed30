"""Pick the reader by the source's content, and give its rows in chunks."""

import gzip
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.errors import InputError, RunError, listed
from schemas.limits import MAX_CELL_BYTES, check_sparse_size, check_unpacked, check_width
from schemas.settings import ReadSettings
from schemas.urls import is_url
from tasks.ingestion.layout import unique_names
from tasks.ingestion.source import CHUNK_CELLS, Reading, source_file

_SVMLIGHT = re.compile(r"(?:#.*\n|\s*\n)*(?:[-+\d.eE]+ *\n)*[-+\d.eE]+(?: +(?:qid|\d+):[-+\d.eE]+)+ *(?:#.*)?(?:\n|$)")


def read_chunks(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    """Untyped chunks with unique names, indexed by row position. Raises if there are no rows."""
    rows = 0
    for chunk in _source_chunks(settings, reading):
        if len(chunk):
            reading.note_spellings(names := unique_names(chunk.columns), chunk.columns)
            chunk = chunk.set_axis(names, axis=1).set_axis(pd.RangeIndex(rows, rows + len(chunk)))
            _check_cells(chunk)
            rows += len(chunk)
            yield chunk
    if not rows:
        raise InputError(f"{settings.source_name} has no rows: nothing follows the header on line 1.")


def _source_chunks(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    if isinstance(settings.data, pd.DataFrame):
        named_index = any(name is not None and name not in settings.data for name in settings.data.index.names)
        frame = settings.data.reset_index() if named_index else settings.data
        step = max(1, CHUNK_CELLS // max(1, frame.shape[1]))
        yield from (frame.iloc[start : start + step] for start in range(0, len(frame), step))
    elif is_url(settings.data):
        from tasks.ingestion.database import read_query

        yield from read_query(settings, reading)
    elif path := source_file(settings):
        try:
            with ExitStack() as stack:
                yield from _file_chunks(_unpacked(path, stack, reading), settings, reading)
        except (InputError, RunError, MemoryError):
            raise
        except UnicodeError as error:
            raise InputError(f"{path.name} is not all in one text encoding ({error}). Set --encoding.") from None
        except Exception as error:
            # Each library has its own errors for a damaged file.
            raise InputError(f"{path.name} cannot be read; it may be damaged or cut short: {error}") from None
    else:
        raise InputError(f"The data must be a path, a database URL or a DataFrame, not {type(settings.data).__name__}.")


def _unpacked(path: Path, stack: ExitStack, reading: Reading) -> Path:
    packed = path.stat().st_size
    if not packed:
        raise InputError(f"{path.name} is empty: it has no header and no rows.")
    source: IO[bytes] | gzip.GzipFile
    if _magic(path).startswith(b"\x1f\x8b"):
        reading.say("gzip")
        source = stack.enter_context(gzip.GzipFile(path))
    elif _magic(path) == b"PK\x03\x04":
        archive = stack.enter_context(zipfile.ZipFile(path))
        check_unpacked(sum(member.file_size for member in archive.infolist()), packed)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return path
        members = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        tables = [name for name in members if not re.search(r"(?i)readme|licen[cs]e|\.(md|pdf|names)$", name)]
        if len(tables) != 1:
            raise InputError(f"{path.name} must hold one table, but holds {listed(members) or 'none'}. Unpack it.")
        reading.say(f"zip, member {tables[0]!r}")
        source = stack.enter_context(archive.open(tables[0]))
    else:
        return path
    target = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "unpacked"
    with target.open("wb") as out:
        while block := source.read(1 << 22):
            check_unpacked(out.tell() + len(block), packed)
            out.write(block)
    if _magic(target) == b"PK\x03\x04":
        with zipfile.ZipFile(target) as inner:
            check_unpacked(sum(member.file_size for member in inner.infolist()), packed)
    return target


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _file_chunks(path: Path, settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    binary = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
    form = settings.file_format or binary.get(_magic(path))
    if form == "parquet":
        yield from _read_parquet(path, reading)
        return
    if form == "excel":
        from tasks.ingestion.workbook import read_workbook

        yield from read_workbook(path, settings, reading)
        return
    from tasks.ingestion.arff import read_arff
    from tasks.ingestion.delimited import read_delimited
    from tasks.ingestion.records import read_json
    from tasks.ingestion.text import open_text

    with open_text(path, settings, reading) as file:
        form = form or _text_format(file.read(200_000))
        file.seek(0)
        if form == "json":
            yield from read_json(file, reading)
        elif form == "arff":
            yield from read_arff(file, reading)
        elif form == "svmlight":
            yield from _read_svmlight(path, reading)
        else:
            yield from read_delimited(file, settings, reading)


def _text_format(head: str) -> str:
    if re.match(r'(?:\s*(?:```|//|/\*|#).*\n)*\s*(\{\s*["}]|\[\s*[\[{\]])', head):
        return "json"
    if (
        next((line for line in map(str.strip, head.split("\n")) if line[:1] not in "%"), "")
        .lower()
        .startswith("@relation")
    ):
        return "arff"
    return "svmlight" if _SVMLIGHT.match(re.sub(r"\n\s+", "\n", head)) else "csv"


def _read_parquet(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    reading.say("Parquet")
    with pyarrow.parquet.ParquetFile(path) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_width(len(names))
        exact: dict[Any, Any] = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
        for batch in file.iter_batches(max(1, CHUNK_CELLS // max(1, len(names))), columns=names):
            yield batch.to_pandas(ignore_metadata=True, date_as_object=False, types_mapper=exact.get)


def _read_svmlight(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    from sklearn.datasets import load_svmlight_file

    # Columns are named by the file's own indices, so two files agree whichever of them occur.
    cells, labels = load_svmlight_file(str(path), zero_based=True)
    first = 0 if (cells.indices == 0).any() else 1
    check_sparse_size(*cells.shape)
    names = [f"feature_{index}" for index in range(first, cells.shape[1])]
    omitted = [name for name in reading.expected if re.fullmatch(r"feature_\d+", name) and name not in names]
    reading.say("svmlight: the first field is named label, and an omitted cell is 0")
    step = max(1, CHUNK_CELLS // cells.shape[1])
    for start in range(0, len(labels), step):
        part = slice(start, start + step)
        frame = pd.DataFrame(np.column_stack([labels[part], cells[part, first:].toarray()]), columns=["label", *names])
        frame["label"] = frame["label"].astype(int) if (labels % 1 == 0).all() else frame["label"]
        yield frame.reindex(columns=[*frame.columns, *omitted], fill_value=0.0)


def _check_cells(chunk: pd.DataFrame) -> None:
    for name, dtype in chunk.dtypes.items():
        if isinstance(dtype, pd.StringDtype):
            longest = pc.max(pc.binary_length(pa.array(chunk[name].array))).as_py() or 0
        elif dtype == np.dtype(object):
            longest = max((len(cell) for cell in chunk[name].to_numpy() if isinstance(cell, str | bytes)), default=0)
        else:
            continue
        if longest > MAX_CELL_BYTES:
            raise InputError(f"Column {name!r} has a cell of {longest:,} bytes; the limit is {MAX_CELL_BYTES:,}.")
