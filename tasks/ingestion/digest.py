"""A digest of a source's content."""

import hashlib

import pandas as pd

from schemas.settings import TableSettings
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading, file_digest, source_file
from tasks.model.parsing.cells import as_text


def source_digest(settings: TableSettings) -> str:
    if path := source_file(settings):
        return file_digest(path)
    digest = hashlib.sha256()
    for chunk in read_chunks(settings, Reading()):
        digest.update(repr(list(chunk.dtypes.items())).encode())
        for _, cells in chunk.items():
            cells = pd.Series(as_text(cells), dtype="str") if cells.dtype == object else cells
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
    return digest.hexdigest()
