"""A stage's progress, in its log in Prefect."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prefect import get_run_logger

from tasks.runtime.progress import LOG

_STEP = 0.05  # of the search, between two lines: it announces every fit


class _ToPrefect(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._logger, self._due = get_run_logger(), 0.0

    def emit(self, record: logging.LogRecord) -> None:
        done = getattr(record, "done", None)
        if done is None or done >= 1:
            self._logger.info("%s", record.msg)
        elif done >= self._due:
            self._logger.info("%s (%.0f%% done)", record.msg, 100 * done)
            self._due = done + _STEP


@contextmanager
def logging_progress() -> Iterator[None]:
    """Enter inside a task run."""
    LOG.addHandler(handler := _ToPrefect())
    try:
        yield
    finally:
        LOG.removeHandler(handler)
