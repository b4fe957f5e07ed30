"""Where a table is, and how it is laid out."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer

from schemas.errors import InputError, unknown
from schemas.settings.options import Text, option
from schemas.urls import hide_secrets

Format = Literal["csv", "parquet", "excel", "json", "arff", "svmlight"]


class SourceSettings(BaseModel):
    """Where the table is, and overrides for each guess about its layout."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    data: Any = Field(description="a data file, a SQLAlchemy URL or example:NAME")
    file_format: Format | None = option(None, "", "the file's format (default: by its content)")
    encoding: str | None = option(None, "NAME", "the text encoding, such as cp1252")
    delimiter: str | None = option(None, "CHAR", "the field separator; also 'tab' or 'space'")
    header: bool | None = option(None, "", "whether the first row holds the column names")
    skip_rows: int | None = option(None, "N", "lines above the table", ge=0)
    keep_footer: bool = option(False, "", "read notes and totals below the table as rows")
    sheet: Text | None = option(None, "NAME", "the workbook's sheet, by name or number from 1")
    query: str | None = option(None, "SQL", "the query to send to a database URL")

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """Validate, and word any fault for the person who typed it."""
        for key in values.keys() - cls.model_fields.keys():
            raise unknown("setting", key, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise InputError(message) from None
            given = "" if fault["type"] == "missing" else f" (got {fault['input']!r})"
            raise InputError(f"Setting {fault['loc'][0]!r}: {message}{given}.") from None

    @property
    def source_name(self) -> str:
        """The source as it may be shown and stored: never with a password."""
        return hide_secrets(str(self.data)) if isinstance(self.data, str | Path) else "DataFrame"

    @field_serializer("data")
    def _show_data(self, _: Any) -> str:
        return self.source_name

    def __repr_args__(self) -> Any:
        return self.model_dump(exclude_defaults=True).items()
