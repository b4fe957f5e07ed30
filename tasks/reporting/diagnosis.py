"""The charts of `--diagnose`."""

import numpy as np
import pandas as pd

from tasks.reporting.chart import Chart, curve, joined
from tasks.training.diagnosis import Diagnosis


def diagnosis_charts(found: Diagnosis, metric: str) -> list[Chart]:
    charts = []
    if len(found.curve) > 1:
        sizes, validation, training = np.array(found.curve, float).T
        data = joined([curve("validation rows", sizes, validation), curve("training rows", sizes, training)])
        title = f"Learning curve of {found.label}"
        note = "If the validation score is still improving at the right, more rows would help."
        charts.append(Chart("learning_curve", "lines", title, note, data, "Training rows", metric, main=True))
    if found.resamples > 1:
        data = pd.DataFrame({"label": ["bias² and noise", "variance"], "value": [found.bias, found.variance]})
        title = f"Bias and variance of {found.label}"
        note = (
            f"Over {found.resamples} bootstrap fits. More rows or a simpler model lower the variance; "
            "a richer model or better columns lower the bias."
        )
        charts.append(Chart("bias_variance", "bars", title, note, data, "Mean squared error", main=True))
    return charts
