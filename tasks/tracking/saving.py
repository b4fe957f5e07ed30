"""Register a model."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tasks.scoring.model import TableModel
from tasks.scoring.package import write_package
from tasks.tracking.runs import ParentRun


def register(
    run: ParentRun, model: TableModel, about: dict[str, Any], keys: dict[str, np.ndarray], own: bool = False
) -> tuple[int, str]:
    # A row of typical values, so that the example gives no real row away.
    example = pd.DataFrame({profile.column.name: [profile.typical] for profile in model.profiles})
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        outputs = pd.DataFrame(
            model.predictor.outputs(model.featurizer.transform(model.scorer(bad_rows="set_aside").read(example)[0]))
        )
        return run.register(write_package(Path(folder), model, about, keys, own), example, outputs, model.spellings)
