"""One stopwatch for every tool's loaded model. As a script, it times Foldwise's: NAME WORKSPACE FILE."""

import json
import sys
import time

import numpy as np
import pandas as pd

FEWEST_ROWS = 10_000  # fewer are repeated, or the figure would be that of the call and not of the rows


def speed_of(predict, rows):
    """The model has predicted once, so nothing is left to load. `measuring` is no part of the tool's own time."""
    rows = rows.iloc[np.resize(np.arange(len(rows)), max(len(rows), FEWEST_ROWS))].reset_index(drop=True)
    start = time.perf_counter()
    predict(rows)
    seconds = time.perf_counter() - start
    return {"rows_a_second": len(rows) / seconds, "measuring": seconds}


if __name__ == "__main__":
    import foldwise

    model, test = foldwise.load(sys.argv[1], workspace=sys.argv[2]), pd.read_parquet(sys.argv[3])
    model.predict(test)
    print(json.dumps(speed_of(model.predict, test)))
