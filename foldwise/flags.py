"""Command-line flags, made from the settings."""

import argparse
import tomllib
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from schemas.errors import InputError
from schemas.settings import ReadSettings, TableSettings

_GROUPS = ((ReadSettings, "reading the data"), (TableSettings, "columns and rules"))
_FIRST = ("target", "name", "out", "version", "models", "resamplers", "reducers", "exhaustive", "metric", "time_limit")


def add_flags(parser: argparse.ArgumentParser, settings: type[BaseModel]) -> None:
    groups = {title: parser.add_argument_group(title) for _, title in _GROUPS}
    for name in sorted(settings.model_fields, key=lambda name: (_FIRST + (name,)).index(name)):
        if name == "data":
            continue
        field = settings.model_fields[name]
        kinds = [field.annotation, *get_args(field.annotation)]
        shown = field.default not in (None, [], {}, False) or type(field.default) in (int, float)
        flag: dict[str, Any] = {
            "help": f"{field.description}" + (f" (default: {field.default})" if shown else ""),
            "default": None,
        }
        if bool in kinds:
            flag["action"] = argparse.BooleanOptionalAction if field.default is None else "store_true"
        else:
            choices = next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), ())
            flag["metavar"] = field.json_schema_extra["metavar"] or "|".join(choices)  # type: ignore[index]
            flag["action"] = "append" if isinstance(field.default, list | dict) else "store"
        group = next((groups[title] for home, title in _GROUPS if name in home.model_fields), parser)
        group.add_argument(f"--{name.replace('_', '-')}", **flag)


def given_options(arguments: argparse.Namespace, settings: type[BaseModel]) -> dict[str, Any]:
    options = {name: value for name in settings.model_fields if (value := getattr(arguments, name, None)) is not None}
    for name, pairs in options.items():
        if isinstance(settings.model_fields[name].default, dict):
            options[name] = _table(name, pairs, str(settings.model_fields[name].json_schema_extra["metavar"]))  # type: ignore[index]
    return options


def _table(name: str, pairs: list[str], form: str) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        outer, dot, inner = key.partition(".")
        if not equals or ("." in form and not dot):
            raise InputError(f"--{name.replace('_', '-')} takes {form}, not {pair!r}.")
        if "." in form:
            table.setdefault(outer, {})[inner] = _value(value)
        else:
            table[key] = value
    return table


def _value(text: str) -> Any:
    """As in a pipeline file, except that words need no quotes and a list needs no brackets."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return [_value(part) for part in text.split(",")] if "," in text else text
