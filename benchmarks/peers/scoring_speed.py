"""One stopwatch for every tool's loaded model. As a script, it times Foldwise's: NAME WORKSPACE FILE."""

import json
import sys
import time

import pandas as pd


def print_speed(predict, rows):
    """The model has predicted once, so nothing is left to load. `measuring` is no part of the tool's own time."""
    start = time.perf_counter()
    predict(rows)
    seconds = time.perf_counter() - start
    print(json.dumps({"rows_a_second": len(rows) / seconds, "measuring": seconds}))


if __name__ == "__main__":
    import foldwise

    model, test = foldwise.load(sys.argv[1], workspace=sys.argv[2]), pd.read_parquet(sys.argv[3])
    model.predict(test)
    print_speed(model.predict, test)
