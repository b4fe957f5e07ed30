"""The settings of scoring."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_serializer

from schemas.settings.job import StoreSettings
from schemas.settings.monitoring import GateSettings
from schemas.settings.notices import NoticeSettings
from schemas.settings.options import Columns, Text, option
from schemas.settings.table import ReadSettings
from schemas.urls import hide_secrets

# These replace the decision that the model was saved with.
DECISION_OPTIONS = ("threshold", "cost_miss", "cost_false_alarm", "cost_matrix")
_SCORER_OPTIONS = ("bad_rows", "decimal", "date_order", "last_year", "timezone", "missing", "interval")


class ScoringSettings(ReadSettings):
    """What `predict`, the Python calls, `serve` and the pyfunc's `params` all take."""

    bad_rows: Literal["stop", "set_aside"] | None = option(None, "", "set_aside leaves a bad row's prediction blank")
    explain: int | None = option(None, "N", "add each row's N strongest reasons, with their values and effects", ge=1)
    interval: float | None = option(
        None, "SHARE", "add a range, or a set of classes, that holds the truth this often, such as 0.9", gt=0, lt=1
    )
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


def _as_place(out: Any) -> Any:
    return str(out) if isinstance(out, Path) else out


class PredictSettings(StoreSettings, NoticeSettings, GateSettings, ScoringSettings):
    """Scoring a table with a registered model."""

    version: int | None = option(None, "N", "the model's version (default: the champion)", ge=1)
    out: Annotated[str | None, BeforeValidator(_as_place)] = option(
        None, "FILE", "a .csv, .csv.gz, .tsv, .jsonl or .parquet file, which may be remote; or a database URL"
    )
    table: Text = option("predictions", "NAME", "the table that rows are added to, where out is a database")
    track: bool | None = option(
        None, "", "record the batch for outcomes and history (default: with --key, or scheduled)"
    )
    key: Columns = option([], "COL", "the column that names a row (default: its identifier); repeat for several")

    @property
    def tracks(self) -> bool:
        return bool(self.key) if self.track is None else self.track

    @field_serializer("out")
    def _show_out(self, out: str | None) -> str | None:
        return out and hide_secrets(out)
