"""A model as MLflow's pyfunc folder."""

import tempfile
import warnings
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType

from schemas.model_info import ModelInfo
from tasks.model.table_model import TableModel
from tasks.tracking.model_files import write_code, write_data
from tasks.tracking.runs import ParentRun

_OUTPUT_TYPES = {"f": DataType.double, "i": DataType.long, "b": DataType.boolean}


def register(run: ParentRun, model: TableModel, info: ModelInfo, keys: dict[str, np.ndarray]) -> tuple[int, str]:
    def write(folder: Path, model_id: str) -> None:
        save_model(folder, model, info, keys, mlflow.models.Model(run_id=run.id, model_id=model_id))

    return run.register(write)


def save_model(
    folder: Path, model: TableModel, info: ModelInfo, keys: dict[str, np.ndarray], description: mlflow.models.Model
) -> None:
    # A row of typical values, so that the example gives no real row away.
    example = pd.DataFrame({profile.column.name: [profile.typical] for profile in model.profiles})
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as drafts:
        code, data = write_code(Path(drafts)), Path(drafts, "foldwise")
        loader = f"{code.name}.tasks.model.loader"
        requirements = write_data(data, model, info.model_copy(update={"loader": loader}), keys)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=loader,
            data_path=str(data),
            code_paths=[str(code)],
            signature=_signature(model, example),
            input_example=example,
            pip_requirements=requirements,
            mlflow_model=description,
        )


def _signature(model: TableModel, example: pd.DataFrame) -> ModelSignature:
    typed = model.scorer(bad_rows="set_aside").read(example)[0]
    outputs = pd.DataFrame(model.predictor.outputs(model.featurizer.transform(typed)))
    # MLflow's `double` refuses integers and its `string` an empty column, so the model checks types itself.
    # It also drops unlisted columns, so a name that was tidied is listed both ways.
    names = [ColSpec(AnyType(), name, required=name not in model.spellings) for name in example.columns]
    spelt = [ColSpec(AnyType(), spelling, required=False) for spelling in set(model.spellings.values())]
    answers = [ColSpec(_OUTPUT_TYPES.get(dtype.kind, DataType.string), name) for name, dtype in outputs.dtypes.items()]
    return ModelSignature(Schema([*names, *spelt]), Schema(answers))
