"""The `foldwise` command: parse, call, and turn errors into a message and an exit status."""

import argparse
import errno
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from foldwise.packages import pin_packages

_COMMANDS = {
    "run": "compare candidates on a table and register the winner",
    "predict": "score a table with a saved model",
    "outcomes": "match true outcomes to rows that were scored earlier",
    "history": "show a model's versions, changes of champion and scored batches",
    "check": "show how a table is read and what is wrong with it",
    "explore": "find clusters, outliers and rules in a table with no target",
    "list": "show the catalogue of methods",
    "init": "write a commented pipeline file and a contract",
    "promote": "make a version the champion, or roll back to one",
    "export": "write a model as a stand-alone folder, with a model card",
    "prune": "remove old versions",
    "schedule": "run a pipeline file by cron or interval",
    "serve": "score over HTTP, on loopback",
    "ui": "open the UIs of MLflow and Prefect, on loopback",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from schemas.errors import InputError

        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _command_parser(command: str) -> tuple[argparse.ArgumentParser, Any]:
    from foldwise.flags import add_flags
    from schemas import settings
    from schemas.examples import DEFAULT_EXAMPLE

    parser = _Parser(prog=f"foldwise {command}", description=_COMMANDS[command].capitalize() + ".", allow_abbrev=False)
    add = parser.add_argument
    kinds: dict[str, Any] = {
        "run": settings.Settings,
        "predict": settings.PredictSettings,
        "explore": settings.ExploreSettings,
        "outcomes": settings.OutcomesSettings,
    }
    if kind := (kinds | dict.fromkeys(("check", "init"), settings.CheckSettings)).get(command):
        parser.usage = f"%(prog)s {'[SOURCE]' if command == 'run' else 'DATA'} [options]"
        optional: dict[str, Any] = {"default": [DEFAULT_EXAMPLE]} if command == "run" else {}
        add(
            "source",
            metavar="SOURCE" if optional else "DATA",
            nargs="*" if optional else "+",
            help="data files, a folder or a glob, here or remote; a pipeline .toml, a database URL or example:NAME",
            **optional,
        )
        add_flags(parser, kind)
    if command in ("run", "predict", "check", "explore", "list", "outcomes", "history", "prune", "export"):
        add("--json", action="store_true", help="print one JSON object and nothing else")
    if command in ("promote", "schedule", "serve", "ui", "history", "prune", "export"):
        add(
            "--workspace",
            type=Path,
            metavar="DIR",
            default=None if command == "schedule" else Path("mlruns"),
            help="the folder that holds runs and models",
        )
    if command == "init":
        add("--out", type=Path, default=Path("pipeline.toml"), metavar="FILE", help="the pipeline file to write")
        add("--force", action="store_true", help="replace files that exist")
    elif command == "promote":
        add("name")
        add("version", type=int)
        add("--reason", metavar="TEXT", help="why, for the record of changes of champion")
        add("--notify", action="append", default=[], metavar="URL", help="an Apprise URL, told of the change")
    elif command == "history":
        add("name", nargs="?", help="the registered model (default: the only one)")
        add("--out", type=Path, metavar="FILE", help="the page to write (default: among the workspace's reports)")
    elif command == "prune":
        add("name", nargs="?", help="the registered model (default: each one)")
        add("--keep", type=int, required=True, metavar="N", help="the newest versions to keep, beside those in use")
        add("--dry-run", action="store_true", help="say what would be removed, and remove nothing")
    elif command == "export":
        add("name")
        add("folder", type=Path, metavar="DIR", help="a new or empty folder")
        add("--version", type=int, metavar="N", help="default: the champion")
        add("--typed", action=argparse.BooleanOptionalAction, default=True, help="whether MLflow enforces input types")
    elif command == "schedule":
        add("pipeline", type=Path, help="a pipeline file; one with an `out` key scores and does not train")
        when = parser.add_mutually_exclusive_group(required=True)
        when.add_argument("--cron", metavar="EXPR", help="such as '0 3 * * *'")
        when.add_argument("--every", type=float, metavar="SECONDS")
        add("--timezone", metavar="ZONE", help="such as Europe/Paris (default: this machine's)")
        add("--notify", action="append", default=[], metavar="URL", help="an Apprise URL, in place of the file's")
    elif command == "serve":
        add("--name", help="the registered model")
        add("--version", type=int, metavar="N", help="default: the champion, and each new one")
        add("--port", type=int, default=5001, metavar="N", help="default: 5001")
    elif command == "ui":
        add("--port", type=int, metavar="N", help="MLflow's port (default: 5000, or any free one)")
        add("--prefect-port", type=int, metavar="N", help="Prefect's port (default: 4200, or any free one)")
    return parser, kind


def _dispatch(words: list[str], started: float) -> None:
    from schemas.errors import unknown

    if not words or words[0] in ("-h", "--help", "help"):
        print("usage: foldwise COMMAND [options]\n\nMachine learning on tables, with a verdict that can be trusted.\n")
        print("\n".join(f"  {name:<10}{about}" for name, about in _COMMANDS.items()))
        print("\nTry `foldwise run` for the example, or `foldwise run my.csv --target COL`. Each command has --help.")
        return
    if words[0] == "--version":
        from importlib.metadata import version

        print(f"foldwise {version('foldwise')}")
        return
    if words[0] not in _COMMANDS:
        raise unknown("command", words[0], _COMMANDS)
    parser, kind = _command_parser(words[0])
    arguments, strangers = parser.parse_known_args(words[1:])
    if strangers and strangers[0].startswith("-"):
        raise unknown("option", strangers[0].partition("=")[0], parser._option_string_actions)
    if strangers:
        parser.error("one argument too many; a name with spaces needs quotes")
    if kind and len(arguments.source) == 1:
        [arguments.source] = arguments.source
    from foldwise import commands
    from foldwise.flags import given_options

    arguments.options, arguments.started = given_options(arguments, kind) if kind else {}, started
    getattr(commands, f"{words[0]}_command")(arguments)


def _terminate(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)


def exit_after(work: Callable[[], None]) -> NoReturn:
    from schemas.errors import InputError, RunError

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, _terminate)
    status, message = 0, None
    try:
        work()
    except SystemExit as stop:
        status = int(stop.code or 0)
    except KeyboardInterrupt:
        status, message = 130, "Stopped. The same command picks up from the fits that had finished."
    except BrokenPipeError:
        status = 141
    except (InputError, RunError) as error:
        status, message = 2 if isinstance(error, InputError) else 1, f"Error: {error}"
    except Exception as error:
        status, message = 1, _machine_fault(error) or traceback.format_exc()
    with suppress(OSError):
        if message:
            print(
                "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in message),
                file=sys.stderr,
            )
        sys.stdout.flush()
    # Tearing down thousands of modules takes a second and does nothing of use.
    os._exit(status)


def _machine_fault(error: Exception) -> str | None:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or "disk is full" in str(error):
        return "Error: The disk is full. Free some space and run again; what was stored is unharmed."
    if isinstance(error, MemoryError):
        return "Error: Out of memory. Use fewer rows or columns, or lower --jobs."
    return f"Error: {error}" if isinstance(error, PermissionError) else None


def main() -> NoReturn:
    started = time.monotonic()
    pin_packages()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    exit_after(lambda: _dispatch(sys.argv[1:], started))
