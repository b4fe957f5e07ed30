"""One line of progress for a long Python call, in a terminal or a notebook."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS, _PAUSE_SECONDS, _WIDTH = 2.0, 0.2, 70


class ProgressLines(logging.Handler):
    """Words the stages' announcements, and hands them to `show`."""

    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        done = getattr(record, "done", None)
        activity = "".join(letter if letter.isprintable() else " " for letter in str(record.msg))
        self._show(activity if done is None else f"{done:4.0%}  {activity}")


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Yields the function that rewrites the line. Nothing shows for a short call, or where no one is watching."""
    # A notebook paints the error stream red.
    notebook = "ipykernel" in sys.modules
    stream, started, shown = sys.stdout if notebook else sys.stderr, time.monotonic(), 0.0

    def show(text: str) -> None:
        nonlocal shown
        now = time.monotonic()
        if (notebook or stream.isatty()) and now > max(started + _QUIET_SECONDS, shown + _PAUSE_SECONDS):
            shown = now
            print(f"\r{f'{now - started:.0f} s  {text}':<{_WIDTH}.{_WIDTH}}", end="", file=stream, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(f"\r{'':<{_WIDTH}}\r", end="", file=stream, flush=True)
