"""PyCaret's side of the same job. Prints the best cross-validated AUC."""

import sys

import pandas as pd
from pycaret.classification import compare_models, pull, setup

table, best = pd.read_csv(sys.argv[1]), 0
for smote in (False, True):
    options = {"train_size": 0.8, "fold": 5, "normalize": True, "log_experiment": True, "session_id": 0}
    setup(table, target=sys.argv[2], fix_imbalance=smote, verbose=False, **options)
    compare_models(["lr", "nb", "lda", "qda", "knn", "dt", "rf", "et", "lightgbm"], sort="AUC", verbose=False)
    best = max(best, pull()["AUC"].max())
print(best)
