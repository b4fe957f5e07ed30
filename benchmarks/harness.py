"""What the benchmarks share: the tables, the peers' environments and a whole-process stopwatch."""

import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

HERE = Path(__file__).parent
SCRATCH = Path(os.environ.get("BENCH_DIR", HERE / "scratch"))
FOLDWISE = [sys.executable, "-m", "foldwise"]
PEERS_PYTHON = dict.fromkeys(("autogluon", "flaml", "pycaret"), "python3.11")  # the newest that all three support
QUIET = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


def tables(folder, names=None):
    """Yield each row of `datasets.csv` (name, file, target, task) with its table."""
    for entry in pd.read_csv(Path(folder) / "datasets.csv", keep_default_na=False).itertuples():
        if not names or entry.name in names:
            path = Path(folder) / entry.file
            yield entry, pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def peer_python(peer):
    """The interpreter of a peer's own environment, which is built on first use."""
    home = SCRATCH / "envs" / peer
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        subprocess.run([PEERS_PYTHON.get(peer, sys.executable), "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "peers" / f"{peer}.txt"], check=True)
        (home / "ready").touch()
    return python


def timed(command, **options):
    """Run a command to its end; return its wall seconds and its standard output."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=os.environ | QUIET, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    return time.perf_counter() - start, done.stdout


def timed_with_memory(command):
    """Wall seconds, and the peak in GB of the proportional memory of the process and all its children."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), env=os.environ | QUIET, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.25)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak / 1e9


def mixed_table(rows, columns=30, classes=2, seed=0):
    """Two thirds numbers, some with blanks, and a third categories; the target is a noisy, curved mix of a few."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, columns - columns // 3)).round(4)
    codes = random.zipf(1.5, (rows, columns // 3)) % np.resize([3, 8, 20, 200], columns // 3)
    signal = (
        numbers[:, 0] * numbers[:, 1] + np.sin(2 * numbers[:, 2]) + numbers[:, 3:9].sum(axis=1) / 2 + codes[:, 1] % 2
    )
    signal += random.logistic(0, 0.5, rows)
    numbers[:, ::4] = np.where(random.random(numbers[:, ::4].shape) < 0.03, np.nan, numbers[:, ::4])
    names = np.array([f"level {n}" for n in range(200)])
    table = pd.concat([pd.DataFrame(numbers).add_prefix("x"), pd.DataFrame(names[codes]).add_prefix("c")], axis=1)
    cuts = np.quantile(signal, [0.85] if classes == 2 else np.linspace(0, 1, classes + 1)[1:-1])
    return table.assign(target=np.char.add("k", np.searchsorted(cuts, signal).astype(str)))


def plain_stages():
    """The tests' way to run the stages with no Prefect and no MLflow."""
    sys.path.append(str(HERE.parent / "tests"))
    from tasks.runtime.environment import prepare_environment

    prepare_environment()
    return importlib.import_module("support")


def write_csv(table, path):
    """Many times faster than DataFrame.to_csv."""
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table, preserve_index=False), path, options)
