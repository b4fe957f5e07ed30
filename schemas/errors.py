"""The errors that end in a message and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input or the call is wrong. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """The input was acceptable, but the work could not be done."""


class TrackingAway(RunError):
    """The tracking store did not answer, which may pass."""


class SourceAway(RunError):
    """The database did not answer, which may pass."""


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """An error for a name that does not exist, which offers the nearest ones that do."""
    by_fold = {option.casefold(): option for option in valid}
    near = [by_fold[match] for match in get_close_matches(name.casefold(), by_fold, n=3, cutoff=0.6)]
    if near:
        return InputError(f"Unknown {what} {name!r}. Did you mean {' or '.join(map(repr, near))}?")
    return InputError(f"Unknown {what} {name!r}. Choose from {listed(by_fold.values(), 30)}.")


def listed(values: Iterable[object], most: int = 5) -> str:
    """A short quoted list for a message."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(shorten(text, 60)) for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    """An unexpected error, short enough for a sentence."""
    return shorten(f"{type(error).__name__}: {' '.join(str(error).split())}", 300)
