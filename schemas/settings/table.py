"""How cells are spelt, and what the columns are."""

import re
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from schemas.columns import Kind
from schemas.settings.options import Columns, Texts, option
from schemas.settings.source import SourceSettings


def _known_zone(name: str) -> str:
    if not re.fullmatch(r"[+-](0\d|1[0-4]):[0-5]\d", name):
        try:
            ZoneInfo(name)
        except KeyError, ValueError, OSError:
            raise ValueError("give a zone such as Europe/Paris or UTC, or an offset such as +09:00") from None
    return name


Zone = Annotated[str, AfterValidator(_known_zone)]


class ReadSettings(SourceSettings):
    """Overrides for each guess about how the cells are spelt."""

    decimal: Literal[".", ","] | None = option(None, "CHAR", "the decimal mark, . or ,")
    date_order: Literal["dmy", "mdy"] | None = option(None, "", "the order of dates such as 01/02/2024")
    last_year: int | None = option(None, "YEAR", "the latest year that two digits stand for", ge=1100, le=9999)
    timezone: Zone | None = option(None, "ZONE", "the zone of times that name none, such as Europe/Paris or +09:00")
    missing: Columns = option([], "TEXT", "one more spelling of a blank cell; repeat for several")


class TableSettings(ReadSettings):
    """What the columns are."""

    drop: Columns = option([], "COL", "leave a column out; repeat for several")
    keep: Columns = option([], "COL", "use a column that the audit would leave out")
    types: dict[str, Kind] = option({}, "COL=TYPE", "a column's type: numeric, categorical, datetime, text or vector")
    units: dict[str, str] = option({}, "COL=UNIT", "the unit to convert a column to, and of its bare numbers")
    keep_sentinels: bool = option(False, "", "read stand-ins for a blank, such as -999, as numbers")
    ordered: dict[str, Texts] = option({}, "COL=A,B,C", "the levels of an ordered category, lowest first")
    contract: Path | None = option(None, "FILE", "a contract file with rules for the columns")
    bad_rows: Literal["stop", "set_aside"] = option("stop", "", "what a row that breaks the contract does")
    seed: int = option(0, "N", "the seed of every random choice", ge=0, lt=2**31 - 1000)
