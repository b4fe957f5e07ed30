"""Where a table is, and how it is laid out."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer, field_validator

from schemas.errors import InputError, listed, unknown
from schemas.settings.options import Text, option
from schemas.urls import hide_secrets

Format = Literal["csv", "parquet", "excel", "json", "arff", "svmlight"]


class SourceSettings(BaseModel):
    """Where the table is, and overrides for each guess about its layout."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    data: Any = Field(description="a file, folder or glob, here or remote, or a list; a SQLAlchemy URL; example:NAME")
    file_format: Format | None = option(None, "", "the file's format (default: by its content)")
    encoding: str | None = option(None, "NAME", "the text encoding, such as cp1252")
    delimiter: str | None = option(None, "CHAR", "the field separator; also 'tab' or 'space'")
    quoting: bool | None = option(None, "", "whether quotation marks enclose cells (default: all but stray ones do)")
    header: bool | None = option(None, "", "whether the first row holds the column names")
    header_rows: int | None = option(None, "N", "rows that the header takes, as in exports of surveys", ge=1, le=50)
    skip_rows: int | None = option(None, "N", "lines above the table", ge=0)
    keep_footer: bool = option(False, "", "read notes and totals below the table as rows")
    sheet: Text | None = option(None, "NAME", "the workbook's sheet, by name or number from 1")
    fill_merged: bool | None = option(None, "", "whether a merged cell counts on each row that it spans (default: yes)")
    query: str | None = option(None, "SQL", "the query to send to a database URL")

    @field_validator("data")
    @classmethod
    def _content_of_open_file(cls, data: Any) -> Any:
        """A source is read more than once, which a stream does not allow."""
        if not callable(getattr(data, "read", None)):
            return data
        content = data.read()
        return content.encode() if isinstance(content, str) else content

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
        if isinstance(self.data, list | tuple):
            return listed((hide_secrets(str(one)) for one in self.data if isinstance(one, str | Path)), 3)
        if isinstance(self.data, bytes):
            return "The input"
        return hide_secrets(str(self.data)) if isinstance(self.data, str | Path) else "DataFrame"

    @field_serializer("data")
    def _show_data(self, data: Any) -> str | list[str]:
        return [hide_secrets(str(one)) for one in data] if isinstance(data, list | tuple) else self.source_name

    def __repr_args__(self) -> Any:
        return self.model_dump(exclude_defaults=True).items()
