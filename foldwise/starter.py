"""`foldwise init`: a commented pipeline file, and a contract to edit."""

import json
import os
from pathlib import Path
from typing import Any

import tomli_w

from schemas.contract import Contract
from schemas.contract_file import contract_text
from schemas.errors import InputError
from schemas.pipeline_file import pipeline_keys
from schemas.settings import CheckSettings, Settings
from schemas.urls import is_url
from tasks.operations.check import check_table
from tasks.runtime.files import write_whole

_SUGGESTED: dict[str, Any] = {
    "name": None,
    "models": ["lightgbm", "random_forest"],
    "resamplers": ["none", "smote"],
    "reducers": ["none", "pca"],
    "exhaustive": True,
    "metric": None,
    "positive": "yes",
    "threshold": "recall>=0.9",
    "drop": ["notes"],
    "group": "customer",
    "time": "date",
    "folds": 5,
    "test_size": 0.2,
    "time_limit": 60,
    "bad_rows": "set_aside",
    "seed": 0,
}


def write_starter(settings: CheckSettings, path: Path, force: bool) -> list[Path]:
    contract = path.with_name("contract.toml" if path.name == "pipeline.toml" else f"{path.stem}.contract.toml")
    if not settings.target:
        raise InputError("Name the column to predict with --target COL; `foldwise check` lists the columns.")
    if not force and (taken := [file for file in (path, contract) if file.exists()]):
        raise InputError(f"{taken[0]} exists. Name another file with --out, or replace it with --force.")
    result, audit = check_table(settings)
    content = pipeline_keys(settings)
    if isinstance(settings.data, list):
        content["data"] = [_seen_from(path, place) for place in content["data"]]
    else:
        content["data"] = _seen_from(path, content["data"])
    content["target"] = settings.target[0] if len(settings.target) == 1 else settings.target
    tables = {key: content.pop(key) for key in list(content) if isinstance(content[key], dict)}
    lines = ["# Run with `foldwise run` and this file. Paths are relative to it, and flags win over it."]
    lines += [tomli_w.dumps({**content, "contract": contract.name})]
    fitting = {
        "name": "my-model",
        "metric": {"binary": "average_precision", "multiclass": "accuracy"}.get(str(result.task), "mae"),
    }
    for key, example in (_SUGGESTED | fitting).items():
        unfit = (key in ("positive", "threshold") and result.task != "binary") or (
            key == "resamplers" and result.task == "regression"
        )
        if key not in content and not unfit:
            description = str(Settings.model_fields[key].description)
            lines += [f"# {description[0].upper()}{description[1:]}.", f"# {key} = {json.dumps(example)}", ""]
    lines += [
        "# Hyper-parameters: a value, or a list to compare.",
        "# [params.lightgbm]",
        "# num_leaves = [15, 63]",
        "",
        tomli_w.dumps(tables),
    ]
    # A typo that a run forgives would be a breach once the column's type is stated, so its column is left out.
    doubtful = {finding.column for finding in audit.findings if finding.code == "bad_value"}
    added = audit.user_features.names if audit.user_features else []  # a contract describes the source
    rules = {
        name: rule
        for name, rule in audit.contract.rules.items()
        if audit.roles[name] not in ("dropped", "constant") and name not in doubtful and name not in added
    }
    write_whole(contract, contract_text(Contract(rules)))
    write_whole(path, "\n".join(lines).rstrip() + "\n")
    return [path, contract]


def _seen_from(pipeline: Path, place: str) -> str:
    stays = is_url(place) or place.startswith("example:")
    return place if stays else os.path.relpath(Path(place).expanduser(), pipeline.parent)
