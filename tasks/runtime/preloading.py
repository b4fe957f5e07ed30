"""Imports that go on while this process waits for its workers."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread


@contextmanager
def preloading(work: Callable[[], object]) -> Iterator[None]:
    """A fork waits for the work, since a child cannot finish a half-done import."""

    def load() -> None:
        # The caller hands out the jobs, and must not queue for the interpreter.
        interval = sys.getswitchinterval()
        sys.setswitchinterval(2e-4)
        # The work is done again where it is needed, and any fault shows there.
        with suppress(Exception):
            work()
        sys.setswitchinterval(interval)

    (thread := Thread(target=load, daemon=True)).start()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=thread.join)
    yield
    thread.join()
