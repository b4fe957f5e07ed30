"""The settings of scoring."""

from pathlib import Path
from typing import Any, Literal

from schemas.settings.job import StoreSettings
from schemas.settings.options import Columns, Text, option
from schemas.settings.table import ReadSettings

# These replace the decision that the model was saved with.
DECISION_OPTIONS = ("threshold", "cost_miss", "cost_false_alarm", "cost_matrix")
_SCORER_OPTIONS = ("bad_rows", "decimal", "date_order", "missing")


class ScoringSettings(ReadSettings):
    """What `predict`, the Python calls, `serve` and the pyfunc's `params` all take."""

    bad_rows: Literal["stop", "set_aside"] | None = option(None, "", "set_aside leaves a bad row's prediction blank")
    explain: int | None = option(None, "N", "add each row's N strongest reasons, with their values and effects", ge=1)
    carry: Columns = option([], "COL", "copy an input column to the output; repeat for several")
    top: int | None = option(None, "N", "only the N highest rows, highest first", ge=1)
    threshold: Text | None = option(None, "RULE", "a number, f1, cost, or a floor such as recall>=0.9")
    cost_miss: float | None = option(None, "COST", "the cost of a missed positive", gt=0)
    cost_false_alarm: float | None = option(None, "COST", "the cost of a false alarm", gt=0)
    cost_matrix: dict[str, dict[str, float]] = option({}, "TRUE.PREDICTED=COST", "costs among many classes")

    @property
    def scorer_options(self) -> dict[str, Any]:
        """Those that were given, and that a model's `scorer` takes as they are."""
        return {name: value for name in _SCORER_OPTIONS if (value := getattr(self, name))}

    @property
    def changes_decision(self) -> bool:
        return any(getattr(self, name) for name in DECISION_OPTIONS)


class PredictSettings(StoreSettings, ScoringSettings):
    """Scoring a table with a registered model."""

    version: int | None = option(None, "N", "the model's version (default: the champion)", ge=1)
    out: Path | None = option(None, "FILE", "where to write: .csv, .csv.gz, .tsv, .jsonl or .parquet")
