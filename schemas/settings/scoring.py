"""The settings of `predict`."""

from pathlib import Path
from typing import Literal

from schemas.settings.job import StoreSettings
from schemas.settings.options import option
from schemas.settings.table import ReadSettings


class PredictSettings(StoreSettings, ReadSettings):
    """Scoring a table with a saved model."""

    version: int | None = option(None, "N", "the model's version (default: the champion)", ge=1)
    out: Path | None = option(None, "FILE", "where to write: .csv, .csv.gz, .tsv, .jsonl or .parquet")
    bad_rows: Literal["stop", "set_aside"] | None = option(None, "", "set_aside leaves a bad row's prediction blank")
