"""The settings of alerts, and of `outcomes`."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from schemas.errors import unknown
from schemas.settings.job import StoreSettings
from schemas.settings.notices import NoticeSettings
from schemas.settings.options import Columns, Texts, option
from schemas.settings.table import ReadSettings

# The findings of scoring and of outcomes. A misspelt gate would pass for ever.
GATE_CODES = (
    "drift",
    "degraded",
    "unseen_category",
    "new_blanks",
    "bad_value",
    "bad_rows",
    "sentinel",
    "unknown_label",
    "missing_target",
    "versions",
    "passed_over",
    "formula",
    "no_key",
    "repeated_key",
    "ambiguous_key",
    "unmatched",
)


def _known_codes(codes: list[str]) -> list[str]:
    for code in codes:
        if code.lower() not in GATE_CODES:
            raise ValueError(str(unknown("finding", code, GATE_CODES)).removesuffix("."))
    return [code.lower() for code in codes]


class GateSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    fail_on: Annotated[Texts, AfterValidator(_known_codes)] = option(
        [], "CODE", "exit with status 3 on this finding, such as drift or degraded"
    )


class OutcomesSettings(StoreSettings, NoticeSettings, GateSettings, ReadSettings):
    """Matching true outcomes to rows that were scored earlier."""

    key: Columns = option([], "COL", "the key's column in this file, if it is named otherwise")
    target: Columns = option([], "COL", "the outcome's column in this file, if it is named otherwise")
    batch: Texts = option([], "N", "the batches that the outcomes belong to, or all (default: found by key)")
