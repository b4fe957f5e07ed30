"""Wrap a predictor as a stand-alone model, and register it."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schemas.contract import Contract
from schemas.settings import TableSettings
from tasks.preprocessing.features import Featurizer
from tasks.scoring.drift import Profile
from tasks.scoring.model import TableModel
from tasks.scoring.package import write_package
from tasks.tracking.runs import ParentRun
from tasks.validation.dataset import Audit

_PROFILE_ROWS = 200_000


def table_model(
    audit: Audit, rows: np.ndarray, featurizer: Featurizer, predictor: Any, settings: TableSettings
) -> TableModel:
    sample = rows[:: len(rows) // _PROFILE_ROWS + 1]
    profiles = [
        Profile.of(column, audit.frame[column.name].iloc[sample], featurizer.vocabularies.get(column.name))
        for column in featurizer.columns
    ]
    stated = Contract({name: audit.contract.rules[name] for name in audit.stated})
    return TableModel(
        featurizer, predictor, stated, profiles, audit.named("identifier"), list(audit.columns), settings.bad_rows
    )


def register(
    run: ParentRun, model: TableModel, about: dict[str, Any], keys: dict[str, np.ndarray], own: bool = False
) -> tuple[int, str]:
    # A row of typical values, so that the example gives no real row away.
    example = pd.DataFrame({profile.column.name: [profile.typical] for profile in model.profiles})
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        outputs = pd.DataFrame(
            model.predictor.outputs(model.featurizer.transform(model.scorer(bad_rows="set_aside").read(example)[0]))
        )
        return run.register(write_package(Path(folder), model, about, keys, own), example, outputs)
