"""The process behind `foldwise.run` and `foldwise.explore`: a call on standard input, its result on standard output.

Its one argument is the descriptor that takes its lines of progress.
"""

import os
import pickle
import sys

from foldwise.cli import exit_after
from foldwise.packages import pin_packages
from foldwise.progress import ProgressLines


def _serve_call() -> None:
    from foldwise import launch
    from schemas.examples import DEFAULT_EXAMPLE
    from tasks.runtime.processes import die_with
    from tasks.runtime.progress import LOG

    parent, started, paths, call = pickle.load(sys.stdin.buffer)
    die_with(parent)
    LOG.addHandler(ProgressLines(lambda line: os.write(int(sys.argv[1]), f"{line}\n".encode())))
    sys.path += [path for path in paths if path not in sys.path]
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        command, data, options = pickle.loads(call)
        data = DEFAULT_EXAMPLE if data is None else data
        result = launch.run(data, options, started) if command == "run" else launch.explore(data, options)
        pickle.dump(result.model_dump(mode="json"), answer)


if __name__ == "__main__":
    pin_packages()
    exit_after(_serve_call)
