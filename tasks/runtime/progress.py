"""Progress, as log records, so that the stages need not know who is watching."""

import logging

LOG = logging.getLogger("foldwise.progress")
LOG.setLevel(logging.INFO)
LOG.propagate = False


def announce(activity: str, done: float | None = None) -> None:
    """`done` is the share of the search that has finished, where that is known."""
    LOG.info(activity, extra={"done": done})
