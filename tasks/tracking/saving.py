"""A model as MLflow's pyfunc folder."""

import tempfile
import warnings
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd

from schemas.model_info import ModelInfo
from tasks.model.table_model import TableModel
from tasks.tracking.mlflow_internals import unchecked_requirements
from tasks.tracking.model_files import write_code, write_data
from tasks.tracking.runs import ParentRun
from tasks.tracking.signature import signature


def register(run: ParentRun, model: TableModel, info: ModelInfo, keys: dict[str, np.ndarray]) -> tuple[int, str]:
    def write(folder: Path, model_id: str) -> None:
        save_model(folder, model, info, keys, mlflow.models.Model(run_id=run.id, model_id=model_id))

    return run.register(write)


def save_model(
    folder: Path, model: TableModel, info: ModelInfo, keys: dict[str, np.ndarray], description: mlflow.models.Model
) -> None:
    # A row of typical values, so that the example gives no real row away.
    example = pd.DataFrame({profile.column.name: [profile.typical] for profile in model.profiles})
    with warnings.catch_warnings(action="ignore"), unchecked_requirements(), tempfile.TemporaryDirectory() as drafts:
        code, data = write_code(Path(drafts)), Path(drafts, "foldwise")
        loader = f"{code.name}.tasks.model.loader"
        requirements = write_data(data, model, info.model_copy(update={"loader": loader}), keys)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=loader,
            data_path=str(data),
            code_paths=[str(code)],
            signature=signature(model, example, info.problem.target),
            input_example=example,
            pip_requirements=requirements,
            mlflow_model=description,
            # A folder with no project, or MLflow copies the user's own, whose lock then overrides these pins.
            uv_project_path=drafts,
        )
