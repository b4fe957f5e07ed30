"""How cells are spelt, and what the columns are."""

from pathlib import Path
from typing import Literal

from schemas.settings.options import Columns, Texts, option
from schemas.settings.source import SourceSettings


class ReadSettings(SourceSettings):
    """Overrides for each guess about how the cells are spelt."""

    decimal: Literal[".", ","] | None = option(None, "CHAR", "the decimal mark, . or ,")
    date_order: Literal["dmy", "mdy"] | None = option(None, "", "the order of dates such as 01/02/2024")
    missing: Columns = option([], "TEXT", "one more spelling of a blank cell; repeat for several")


class TableSettings(ReadSettings):
    """What the columns are."""

    drop: Columns = option([], "COL", "leave a column out; repeat for several")
    keep: Columns = option([], "COL", "use a column that the audit would leave out")
    types: dict[str, Literal["numeric", "categorical", "datetime", "text"]] = option(
        {}, "COL=TYPE", "a column's type: numeric, categorical, datetime or text"
    )
    ordered: dict[str, Texts] = option({}, "COL=A,B,C", "the levels of an ordered category, lowest first")
    contract: Path | None = option(None, "FILE", "a contract file with rules for the columns")
    bad_rows: Literal["stop", "set_aside"] = option("stop", "", "what a row that breaks the contract does")
    seed: int = option(0, "N", "the seed of every random choice", ge=0, lt=2**31 - 1000)
