"""The default run on long, wide, wordy and many-class tables: wall time, and the memory of all its processes."""

import sys
import tempfile

import numpy as np
from harness import FOLDWISE, mixed_table, timed_with_memory, write_csv


def text_table(rows):
    """Six other columns, a title of about 6 words and a comment of about 30, whose first word leans with the target."""
    table, random = mixed_table(rows, 6), np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("etaoinshrdlucmfw"), random.integers(3, 10))) for _ in range(30_000)])
    for name, length in (("title", 6), ("comment", 30)):
        picks = (random.zipf(1.2, (rows, 2 * length)) - 1) % len(words)
        picks[:, 0] = 100 + random.integers(200, size=rows) + 100 * (table["target"] == "k1")
        table[name] = [" ".join(words[row[: random.integers(2, 2 * length)]]) for row in picks]
    return table


TABLES = {
    "100k": lambda: mixed_table(100_000),
    "1m": lambda: mixed_table(1_000_000),
    "text-20k": lambda: text_table(20_000),
    "text-200k": lambda: text_table(200_000),
    "classes-2k": lambda: mixed_table(2_000, classes=100),
    "classes-20k": lambda: mixed_table(20_000, classes=100),
    "wide": lambda: mixed_table(2_000, 5_000),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        with tempfile.TemporaryDirectory() as folder:
            write_csv(TABLES[name](), f"{folder}/t.csv")
            run = ["run", f"{folder}/t.csv", "--target", "target", "--workspace", f"{folder}/w"]
            seconds, memory = timed_with_memory([*FOLDWISE, *run])
            print(f"{name}: {seconds:.0f} s, {memory:.2f} GB", flush=True)
