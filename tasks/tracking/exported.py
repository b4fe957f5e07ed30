"""What an exported folder needs from MLflow: a typed signature, and the facts of the run that trained it."""

import json
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from schemas.monitoring import InputColumn, RunFacts
from tasks.tracking.client import reaching
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace


def training_facts(workspace: Workspace, version: Version) -> RunFacts:
    """Empty where the run has been deleted."""
    with reaching(workspace) as client:
        try:
            run = client.get_run(version.run_id or "none")
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return RunFacts()
            raise
        try:
            text = mlflow.artifacts.load_text(f"{workspace.located(run.info.artifact_uri)}/findings.json")
        except MlflowException, OSError:
            text = "[]"
    data = run.inputs.dataset_inputs[0].dataset if run.inputs.dataset_inputs else None
    return RunFacts(
        run_id=run.info.run_id,
        source=data and json.loads(data.source).get("uri"),
        rows=data and json.loads(data.profile)["num_rows"],
        threshold=run.data.metrics.get("threshold"),
        findings=json.loads(text),
    )


def input_columns(model: Any) -> list[InputColumn]:
    return [
        InputColumn(
            name=profile.column.name,
            kind=profile.column.kind,
            type=_mlflow_type(profile),
            blank=profile.blank,
            typical=profile.typical,
        )
        for profile in model.profiles
    ]


def _mlflow_type(profile: Any) -> str:
    """The one that takes the column as pandas reads it, since MLflow's `double` refuses integers."""
    if profile.column.kind == "numeric":
        landmarks = np.array([*profile.edges, *profile.reach])
        return "long" if np.isfinite(landmarks).all() and (landmarks % 1 == 0).all() else "double"
    levels = pd.Series(profile.vocabulary.levels if profile.vocabulary else [], dtype="str")
    if len(levels) and levels.str.lower().isin(["true", "false"]).all():
        return "boolean"
    if len(levels) and levels.str.fullmatch(r"-?(0|[1-9]\d{0,17})").all():
        return "long"
    return "double" if len(levels) and levels.str.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?").all() else "string"


def type_signature(folder: Path, columns: list[InputColumn], spellings: dict[str, str]) -> None:
    """A registered model takes any type and checks it itself; tools that read a signature need more."""
    description = mlflow.models.Model.load(str(folder))
    types = {name: column.type for column in columns for name in (column.name, spellings.get(column.name, column.name))}
    # Only an optional `long` may hold blanks. The model still refuses a table that lacks the column.
    inputs = [
        ColSpec(types[spec.name], spec.name, spec.required and types[spec.name] != "long")
        for spec in description.signature.inputs.inputs
        if spec.name in types
    ]
    description.signature = ModelSignature(Schema(inputs), description.signature.outputs, description.signature.params)
    description.save(str(folder / "MLmodel"))
    example = {"columns": [column.name for column in columns], "data": [[_example(column) for column in columns]]}
    (folder / "input_example.json").write_text(json.dumps(example))
    (folder / "serving_input_example.json").write_text(json.dumps({"dataframe_split": example}, indent=2))


def _example(column: InputColumn) -> Any:
    if column.typical is None:
        return None
    casts: dict[str, Any] = {
        "long": int,
        "double": float,
        "boolean": lambda text: text.lower() == "true",
        "string": str,
    }
    return casts[column.type](column.typical)
