"""Pick the reader by the source's content, and give its rows in chunks."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.errors import InputError, RunError
from schemas.limits import MAX_CELL_BYTES, check_width
from schemas.settings import ReadSettings
from schemas.urls import is_url
from tasks.ingestion.archives import unpacked
from tasks.ingestion.files import read_files, source_files
from tasks.ingestion.headers import unique_names
from tasks.ingestion.source import CHUNK_CELLS, Reading, first_bytes, source_file
from tasks.model.typed import typed_frame

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_JSON = re.compile(r'(?:\s*(?:```|//|/\*|#).*\n)*\s*(\{\s*["}]|\[\s*[\[{\]])')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)[\s>]", re.I)
_ARFF = re.compile(r"\s*(?:%.*\n(?:.*\n)*?[ \t]*)?@relation", re.I)
_SVMLIGHT = re.compile(
    r"(?:\s*(?:#.*|[-+\d.eE]+[ \t]*)\n)*\s*[-+\d.eE]+(?:[ \t]+(?:qid|\d+):[-+\d.eE]+)+[ \t]*(?:#.*)?(?:\n|$)"
)


def read_chunks(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    """Chunks with unique names, indexed by row position.

    Cells of delimited text are strings. A value that the source holds typed keeps its type, as `typed_frame` gives it.
    A source without rows is refused, except in scoring, which gets one empty chunk.
    """
    rows, names = 0, list(reading.expected)
    for chunk in _source_chunks(settings, reading):
        check_width(chunk.shape[1])
        chunk = typed_frame(chunk, reading.expected)
        if chunk.shape != (0, 0):
            reading.note_spellings(names := unique_names(chunk.columns), chunk.columns)
        if len(chunk):
            chunk = chunk.set_axis(names, axis=1).set_axis(pd.RangeIndex(rows, rows + len(chunk)))
            _check_cells(chunk)
            rows += len(chunk)
            yield chunk
    if not rows and (reading.keep_blank_rows or reading.may_be_empty):
        yield pd.DataFrame(columns=names, dtype="str")
    elif not rows:
        raise InputError(f"{settings.source_name} has no rows: nothing follows the header on line 1.")


def _source_chunks(settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    if isinstance(settings.data, pd.DataFrame):
        named_index = any(name is not None and name not in settings.data for name in settings.data.index.names)
        frame = settings.data.reset_index() if named_index else settings.data
        step = max(1, CHUNK_CELLS // max(1, frame.shape[1]))
        yield from (frame.iloc[start : start + step] for start in range(0, max(1, len(frame)), step))
    elif isinstance(settings.data, bytes):
        yield from _stored_chunks(settings.data, settings.source_name, settings, reading)
    elif (files := source_files(settings.data)) is not None:
        yield from read_files(files, settings, reading, read_chunks)
    elif is_url(settings.data):
        from tasks.ingestion.database import read_query

        yield from read_query(settings, reading)
    elif path := source_file(settings):
        yield from _stored_chunks(path, path.name, settings, reading)
    else:
        raise InputError(
            f"The data must be a path, an open file, a database URL or a DataFrame, not {type(settings.data).__name__}."
        )


def _stored_chunks(source: Path | bytes, name: str, settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    try:
        if isinstance(source, Path) and source.is_dir():
            from tasks.ingestion.parquet import read_parts

            yield from read_parts(source, reading)
            return
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(source.open("rb")) if isinstance(source, Path) else io.BytesIO(source)
            if not first_bytes(file, 1):
                raise InputError(f"{name} is empty: it has no header and no rows.")
            yield from _file_chunks(unpacked(file, name, stack, reading), settings, reading)
    except InputError, RunError, MemoryError:
        raise
    except UnicodeError as error:
        raise InputError(f"{name} is not all in one text encoding ({error}). Set --encoding.") from None
    except PermissionError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from None
    except Exception as error:
        # Each library has its own errors for a damaged file.
        raise InputError(f"{name} cannot be read; it may be damaged or cut short: {error}") from None


def _file_chunks(file: IO[bytes], settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    form = settings.file_format or _SIGNATURES.get(first_bytes(file, 4))
    if form == "parquet":
        from tasks.ingestion.parquet import read_parquet

        yield from read_parquet(file, reading)
    elif form == "excel":
        from tasks.ingestion.workbook import read_workbook

        yield from read_workbook(file, settings, reading)
    else:
        yield from _text_chunks(file, settings, reading)


def _text_chunks(file: IO[bytes], settings: ReadSettings, reading: Reading) -> Iterator[pd.DataFrame]:
    from tasks.ingestion.arff import read_arff
    from tasks.ingestion.delimited import read_delimited
    from tasks.ingestion.records import read_json
    from tasks.ingestion.text import open_text

    with open_text(file, settings, reading) as text:
        form = settings.file_format or _text_format(text.read(200_000))
        text.seek(0)
        if form == "json":
            yield from read_json(text, reading)
        elif form == "arff":
            yield from read_arff(text, reading)
        elif form == "svmlight":
            from tasks.ingestion.svmlight import read_svmlight

            yield from read_svmlight(io.BytesIO(text.read().encode()), reading)
        else:
            yield from read_delimited(text, settings, reading)


def _text_format(head: str) -> str:
    if _MARKUP.match(head):
        raise InputError("The file is HTML or XML, whatever its name. Open it in a spreadsheet, and save it as CSV.")
    patterns = {"json": _JSON, "arff": _ARFF, "svmlight": _SVMLIGHT}
    return next((form for form, pattern in patterns.items() if pattern.match(head)), "csv")


def _check_cells(chunk: pd.DataFrame) -> None:
    for name, dtype in chunk.dtypes.items():
        if isinstance(dtype, pd.StringDtype):
            text = pa.array(chunk[name].array)
            pieces = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
            large = [piece for piece in pieces if piece.get_total_buffer_size() > MAX_CELL_BYTES]
            longest = max((pc.max(pc.binary_length(piece)).as_py() or 0 for piece in large), default=0)
        elif dtype == np.dtype(object):
            longest = max((len(cell) for cell in chunk[name].to_numpy() if isinstance(cell, str | bytes)), default=0)
        else:
            continue
        if longest > MAX_CELL_BYTES:
            raise InputError(f"Column {name!r} has a cell of {longest:,} bytes; the limit is {MAX_CELL_BYTES:,}.")
