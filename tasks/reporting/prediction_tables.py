"""Each row's prediction, beside its true value and the user's own identifiers."""

import numpy as np
import pandas as pd

from tasks.metrics.definitions import Scored
from tasks.validation.dataset import Dataset


def prediction_table(data: Dataset, rows: np.ndarray, scored: Scored, carried: list[str]) -> pd.DataFrame:
    """`row` counts the source's rows from 1. `carried` names the columns of --group, --time and --weight."""
    labels = data.target.labels
    answers = {"row": data.frame.index.to_numpy()[rows] + 1}
    if labels:
        actual, chosen = (pd.Categorical.from_codes(codes, labels) for codes in (scored.y, scored.labels))
        answers |= {"actual": actual, "prediction": chosen}
        answers |= {f"probability_{label}": scored.values[:, code] for code, label in enumerate(labels)}
    else:
        answers |= {"actual": scored.y, "prediction": scored.values}
    own = data.frame[list(dict.fromkeys([*data.named("identifier"), *carried]))].iloc[rows].reset_index(drop=True)
    for name, cells in own.items():
        if cells.dtype == "category":
            own[name] = cells.astype("str")  # its categories hold the other rows' values too
        elif cells.dtype.kind == "f":
            own[name] = cells.convert_dtypes()
    own = own.rename(columns={name: f"{name} (input)" for name in own if name in answers})
    return pd.concat([own, pd.DataFrame(answers)], axis=1)
