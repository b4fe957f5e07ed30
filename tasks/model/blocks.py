"""Scoring a block of rows at a time, on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from joblib import cpu_count

from tasks.model.encoding.features import Features

_ROWS_A_THREAD, _MOST_THREADS = 1_000, 8


def by_blocks[T](score: Callable[[Features], T], features: Features, most_rows: int) -> list[T]:
    """The libraries let go of the GIL. Blocks are equal, and a multiple of the threads, so none waits at the end."""
    rows = len(features)
    count = min(cpu_count(), _MOST_THREADS, rows // _ROWS_A_THREAD)
    step = most_rows if count < 2 else -(-rows // (count * -(-rows // (count * most_rows))))
    blocks = (features.take(slice(start, start + step)) for start in range(0, rows, step))
    if count < 2:
        return list(map(score, blocks))
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(score, blocks))
