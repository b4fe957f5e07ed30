"""The readers alone, before any cell is given a meaning."""

import pandas as pd

from schemas.settings import ReadSettings
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading


def raw_rows(source, expected=(), scoring=False, **options):
    """The rows, and all that was said of them."""
    reading = Reading(expected=tuple(expected), keep_blank_rows=scoring)
    frame = pd.concat(read_chunks(ReadSettings.of({"data": source, **options}), reading))
    return frame, "; ".join(reading.notes)
