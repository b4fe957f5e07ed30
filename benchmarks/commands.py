"""The time of each command and call, and what Prefect and MLflow add to a run."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from harness import FOLDWISE, HERE, mixed_table, timed, timed_with_memory, write_csv

# The stages and the figures of the same run, with neither Prefect nor MLflow.
BARE = f"""
import gc, os, sys, time
gc.disable()
sys.path.append({str(HERE.parent / "tests")!r})
from tasks.runtime.environment import prepare_environment
prepare_environment()
import lightgbm, support
from tasks.reporting.report import build_report
gc.freeze()
gc.enable()
with support.stages("run.csv", "target", models=[], exhaustive=False, jobs=None) as run:
    start = time.perf_counter()
    build_report(run.evaluation, None, run.runner.pool, float("inf"))
    print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def best(*command):
    return min(timed(command)[0] for _ in range(3))


@contextmanager
def servers_up(workspace):
    with subprocess.Popen([*FOLDWISE, "ui", "--workspace", workspace], stdout=subprocess.PIPE, text=True) as ui:
        try:
            next(line for line in ui.stdout if "Ctrl-C" in line)
            time.sleep(3)
            yield
        finally:
            ui.terminate()


def overhead():
    mixed_table(10_000).to_csv("run.csv", index=False)
    bare, drawing = timed([sys.executable, "-c", BARE])
    run = [*FOLDWISE, "run", "run.csv", "--target", "target", "--cache-size", 0]
    new, used = timed(run)[0], timed([*run, "--force", "--name", "used"])[0]
    with servers_up("mlruns"):
        served = timed([*run, "--force", "--name", "served"])[0]
    print(f"default run with neither: {bare:.1f} s, of which the figures take {float(drawing):.1f} s")
    print(
        f"added: {new - bare:.1f} s in a new workspace, {used - bare:.1f} s in a used one, "
        f"{served - bare:.1f} s with the servers up"
    )
    print(f"rerun with nothing changed: {best(*run):.2f} s")


def smallest_run():
    """Nearly all of it is what any tracked run costs. With the servers up, Prefect's has no start to wait for."""
    run = [*FOLDWISE, "run", "example:iris", "--models", "logistic", "--force", "--workspace", "iris"]
    timed(run)
    before = sum(os.times()[2:4])
    alone = [timed(run)[0] for _ in range(3)]
    busy = (sum(os.times()[2:4]) - before) / sum(alone)
    with servers_up("iris"):
        served = best(*run)
    print(f"one model on iris: {min(alone):.1f} s, with {busy:.2f} cores busy; {served:.1f} s with the servers up")


def scoring():
    mixed_table(1_000, seed=1).to_csv("small.csv", index=False)
    predict = [*FOLDWISE, "predict", "--name", "run", "--out", "out.csv"]
    imports = best(sys.executable, "-c", "import pandas, pyarrow, sklearn.ensemble, sklearn.linear_model, lightgbm")
    print(f"predict, 1,000 rows: {best(*predict, 'small.csv'):.2f} s; importing its libraries: {imports:.2f} s")
    single = ["run", "run.csv", "--target", "target", "--models", "lightgbm", "--name", "single"]
    timed([*FOLDWISE, *single])
    for rows in (200_000, 1_000_000):
        write_csv(mixed_table(rows, seed=1), "large.csv")
        print(
            "predict, {:,} rows: {:.1f} s, {:.2f} GB".format(
                rows, *timed_with_memory([*predict, "large.csv", "--name", "single"])
            )
        )

    from tasks.runtime.environment import prepare_environment

    prepare_environment()
    import mlflow

    mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
    row = pd.read_csv("small.csv", nrows=1).drop(columns="target")
    for name in ("single", "run"):
        model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
        winner = mlflow.get_run(model.metadata.run_id).data.params["winner"]
        times = sorted(timeit.repeat(lambda model=model: model.predict(row), number=1, repeat=101))
        print(f"one row through mlflow.pyfunc, {winner}: {1000 * times[50]:.1f} ms")


def python_calls():
    import foldwise

    table = mixed_table(1_000)
    rows, target, model = table.drop(columns="target"), table["target"], foldwise.load("run")
    calls = {
        "Classifier of two models, fit on 1,000 rows": lambda: foldwise.Classifier(models="logistic,lightgbm").fit(
            rows, target
        ),
        "a loaded blend, one row": lambda: model.predict(rows[:1]),
        "a loaded blend, 1,000 rows": lambda: model.predict(rows),
        "a loaded blend, 1,000 rows with ranges": lambda: model.predict(rows, interval=0.9),
        "a loaded blend, 1,000 rows with reasons": lambda: model.predict(rows, explain=3),
    }
    for name, call in calls.items():
        first, *later = timeit.repeat(call, number=1, repeat=3)
        print(f"{name}: {min(later):.3f} s; the first call {first:.2f} s")


def monitoring():
    batch = mixed_table(100_000, seed=2).rename_axis("id").reset_index()
    write_csv(batch.drop(columns="target"), "batch.csv")
    write_csv(batch[["id", "target"]], "truth.csv")
    commands = [
        "predict batch.csv --name run --key id --out out.csv",
        "outcomes truth.csv --name run",
        "history run",
        "export run exported",
        "promote run 1",
        "prune --keep 1",
        "list",
        "init run.csv --target target",
        "init large.csv --target target --force",
        "check run.csv --target target",
        "check large.csv --target target",
        "explore run.csv --name few",
        "explore large.csv",
    ]
    for command in commands:
        print(f"{command}: {timed([*FOLDWISE, *command.split()])[0]:.1f} s")


def checking():
    """Inside one process each, so start-up is left out."""
    calls = {
        "pandas.read_csv": "import pandas; call = lambda: pandas.read_csv('large.csv')",
        "check": (
            "import foldwise; foldwise.check('small.csv', 'target'); call = lambda: "
            "foldwise.check('large.csv', 'target')"
        ),
    }
    timer = "; import timeit; print(min(timeit.repeat(call, number=1, repeat=3)))"
    found = {name: round(float(timed([sys.executable, "-c", code + timer])[1]), 2) for name, code in calls.items()}
    print(f"a million rows by 30 columns, seconds: {json.dumps(found)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(Path(folder))
        print(
            f"foldwise --help: {best(*FOLDWISE, '--help'):.2f} s; run --help: {best(*FOLDWISE, 'run', '--help'):.2f} s"
        )
        print(f"import foldwise: {best(sys.executable, '-c', 'import foldwise'):.2f} s")
        smallest_run()
        overhead()
        scoring()
        python_calls()
        monitoring()
        checking()
