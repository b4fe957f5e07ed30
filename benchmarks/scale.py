"""The default run on long, wide and many-class tables: wall time, and the memory of all its processes together."""

import sys
import tempfile

from harness import FOLDWISE, mixed_table, timed_with_memory, write_csv

SHAPES = {"100k": (100_000, 30, 2), "1m": (1_000_000, 30, 2), "wide": (2_000, 5_000, 2), "classes": (20_000, 30, 100)}

if __name__ == "__main__":
    for name in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            write_csv(mixed_table(*SHAPES[name]), f"{folder}/t.csv")
            measured = timed_with_memory(
                [*FOLDWISE, "run", f"{folder}/t.csv", "--target", "target", "--workspace", f"{folder}/w"]
            )
        print("{:,} rows, {:,} columns, {} classes: {:.0f} s, {:.2f} GB".format(*SHAPES[name], *measured), flush=True)
