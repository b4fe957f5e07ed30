"""Where predictions go: a file, a remote path or a database table."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from schemas.errors import InputError
from schemas.settings import PredictSettings
from schemas.urls import hide_secrets, is_database, is_url
from tasks.ingestion import remote
from tasks.ingestion.files import covers, file_stem
from tasks.runtime.output import check_output, write_rows


@dataclass(frozen=True)
class Destination:
    place: str
    table: str
    version: int
    time: datetime

    @classmethod
    def of(cls, settings: PredictSettings, version: int, time: datetime) -> Destination | None:
        if settings.out is None:
            return None
        fields = {"date": f"{time.astimezone():%Y-%m-%d}", "version": str(version), "file": file_stem(settings)}
        place = re.sub(r"\{(date|version|file)\}", lambda field: fields[field[1]], settings.out)
        return cls(place, settings.table, version, time)

    @property
    def shown(self) -> str:
        return f"the table {self.table} of {hide_secrets(self.place)}" if self.is_table else hide_secrets(self.place)

    @property
    def is_table(self) -> bool:
        return is_database(self.place)

    @property
    def is_text(self) -> bool:
        return not self.is_table and not self.place.lower().endswith((".parquet", ".jsonl"))

    def numbered(self, number: int) -> Destination:
        """The first is this one. The second of scored.csv.gz is scored-2.csv.gz."""
        place = re.sub(r"(\.csv\.gz|\.\w+)$", rf"-{number}\1", self.place, flags=re.I)
        return self if number == 1 or self.is_table else replace(self, place=place)

    def check_apart_from(self, source: object) -> None:
        if not self.is_table and covers(source, self.place):
            raise InputError(f"--out {self.shown} is the input file, or would be read as one next time. Name another.")

    def exists(self) -> bool:
        """Whether writing would replace something. A table is added to."""
        return not self.is_table and (remote.exists(self.place) if is_url(self.place) else Path(self.place).exists())

    def write(self, chunks: Iterable[pd.DataFrame]) -> int:
        """Whole or not at all. Returns how many cells got an apostrophe, to keep a spreadsheet from running them."""
        if self.is_table:
            from tasks.operations.database_output import append_rows

            append_rows(self.place, self.table, chunks, self.version, self.time)
            return 0
        if not is_url(self.place):
            return write_rows(Path(self.place), chunks)
        with tempfile.TemporaryDirectory(prefix="foldwise-") as folder:
            guarded = write_rows(draft := Path(folder, remote.file_name(self.place)), chunks)
            remote.upload(draft, self.place)
        return guarded


def check_destination(settings: PredictSettings) -> None:
    """Before a model is loaded: the name must be one that can be written."""
    if settings.out is not None and not is_database(settings.out):
        check_output(Path(remote.file_name(settings.out) if is_url(settings.out) else settings.out))
