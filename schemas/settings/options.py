"""How an option is declared."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _split_commas(value: Any) -> list[Any]:
    parts = [item.split(",") if isinstance(item, str) else [item] for item in _as_list(value)]
    return [name.strip() if isinstance(name, str) else name for part in parts for name in part if name != ""]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Columns = Annotated[list[Text], BeforeValidator(_as_list)]
Texts = Annotated[list[Text], BeforeValidator(_split_commas)]
Names = Annotated[list[Any], BeforeValidator(_split_commas)]


def option(default: Any, metavar: str, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"metavar": metavar}, **bounds)
