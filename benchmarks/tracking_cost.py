"""What `--track` adds to `predict`, in CPU seconds of the whole process, with the model that is quickest to score."""

import resource
import subprocess
import tempfile
from pathlib import Path

from harness import FOLDWISE, plain_stages

support = plain_stages()
REPEATS = 3


def keyed(rows):
    return support.loans(rows, seed=rows).assign(loan_id=[f"L{row:08}" for row in range(rows)])


def cpu_seconds(folder, *flags):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [*FOLDWISE, "predict", "new.csv", "--out", "scored.csv", *flags]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        support.register(Path(folder), keyed(1_000))
        for rows in (2_000, 500_000):
            keyed(rows).drop(columns="status").to_csv(Path(folder, "new.csv"), index=False)
            pairs = [(cpu_seconds(folder), cpu_seconds(folder, "--track")) for _ in range(REPEATS)]
            plain, tracked = map(min, zip(*pairs, strict=True))
            print(f"{rows:,} rows: {plain:.2f} s, and {tracked:.2f} s with --track ({tracked / plain - 1:+.0%})")
