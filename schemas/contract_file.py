"""The contract as a TOML file."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import TypeAdapter, ValidationError

from schemas.contract import Contract, Rule
from schemas.errors import InputError, unknown
from schemas.pipeline_file import read_toml

CONTRACT_FORMAT = 1
_PREAMBLE = f"""\
# Each column listed here must be present and of its type. Add rules under any column:
#   min = 0                  numbers and dates
#   max = 120
#   allowed = ["a", "b"]
#   unique = true
#   nullable = false
format = {CONTRACT_FORMAT}

"""


def contract_text(contract: Contract) -> str:
    plain = asdict(Rule("text")) | {"type": None}
    columns = {
        name: {key: value for key, value in asdict(rule).items() if value != plain[key]}
        for name, rule in contract.rules.items()
    }
    return _PREAMBLE + tomli_w.dumps({"columns": columns})


def read_contract(path: Path) -> Contract:
    content = read_toml(path, CONTRACT_FORMAT)
    columns = content.pop("columns", {})
    for key in content:
        raise unknown(f"key in {path.name}:", key, ["columns", "format"])
    if not isinstance(columns, dict) or not all(isinstance(entry, dict) for entry in columns.values()):
        raise InputError(f"{path.name}: write each column as a table, such as [columns.age].")
    return Contract({name: _rule(f"{path.name}, column {name!r}", entry) for name, entry in columns.items()})


def _rule(place: str, entry: dict[str, Any]) -> Rule:
    keys = [field.name for field in fields(Rule)]
    for key in entry.keys() - set(keys):
        raise unknown(f"rule in {place}:", key, keys)
    try:
        rule = TypeAdapter(Rule).validate_python(entry)
        if rule.type in ("categorical", "text") and (rule.min, rule.max) != (None, None):
            raise ValueError("min and max need a numeric or datetime column")
        rule.checks()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{place}, key {fault['loc'][0]!r}: {fault['msg']}.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}: {error}.") from None
    return rule
