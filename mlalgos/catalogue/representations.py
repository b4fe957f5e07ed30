"""Representations: further columns that a candidate's model is shown. docs/representations.md tells of each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from mlalgos.catalogue.method import Shape

MOST_CROSSES, MOST_CROSSED_CELLS = 100, 8_000_000
ENCODED_CLASSES = 10
TOPICS, MEANINGS = 16, 12  # the leading directions of a text's words, and of its embedding


@dataclass(frozen=True)
class Representation:
    name: str
    shows: str  # as the subject of a sentence
    width: Callable[[Shape], int]  # roughly the columns that it adds; 0 where the table has nothing for it
    cost: Callable[[Shape], float]  # rough seconds on one core, for one fold
    needs: str
    # Whether a search tries it without being asked to.
    promising: Callable[[Shape], bool] = lambda shape: True
    keeps_rows: bool = False  # the fitted representation holds encoded training rows
    replaces_words: bool = False  # the model is not shown the plain word counts as well


def _outputs(shape: Shape) -> int:
    return min(shape.outputs, ENCODED_CLASSES)


def room_for_crosses(rows: int, outputs: int) -> int:
    """Each takes a column for its count, and one for each output's mean."""
    return max(4, min(MOST_CROSSES, MOST_CROSSED_CELLS // rows) * 2 // (1 + outputs))


def _codes_width(shape: Shape) -> int:
    crosses = 2 ** min(shape.contents.codes, 10) - 1
    return min(crosses, room_for_crosses(shape.rows, _outputs(shape))) * (1 + _outputs(shape))


def _text_cost(shape: Shape) -> float:
    terms = 2 * shape.contents.words_a_row + min(len(shape.names), 60)
    return 0.05 * shape.contents.texts + 7e-7 * shape.rows * terms * _outputs(shape) ** 0.8


ENTRIES = (
    Representation(
        "codes",
        "the mean target and the count of codes and their crosses",
        width=_codes_width,
        cost=lambda shape: 0.05 + 1e-5 * min(shape.rows, 20_000) + 1e-7 * shape.rows * _codes_width(shape),
        needs="categories, or whole numbers that repeat",
        keeps_rows=True,
    ),
    Representation(
        "text",
        "a score from the words and spellings of text",
        width=lambda shape: shape.contents.texts and _outputs(shape) + (TOPICS + 2) * shape.contents.texts,
        cost=_text_cost,
        needs="text or names",
        keeps_rows=True,
        replaces_words=True,
    ),
    Representation(
        "embeddings",
        "sentence embeddings",
        width=lambda shape: shape.contents.embedded * (_outputs(shape) + MEANINGS),
        cost=lambda shape: shape.contents.embedded * (0.05 + 2e-5 * shape.rows * _outputs(shape) ** 0.5),
        needs="text or names, and --text-model",
        replaces_words=True,
    ),
    Representation(
        "dates",
        "the differences and cycles of dates",
        width=lambda shape: 6 * shape.contents.dates,
        cost=lambda shape: 2e-7 * shape.rows * shape.contents.dates,
        needs="a date",
        # One date's cycles say little that its month, weekday and hour do not.
        promising=lambda shape: shape.contents.dates > 1,
    ),
    Representation(
        "coordinates",
        "turned coordinates and the neighbours' targets",
        width=lambda shape: shape.contents.places * (5 + 3 * _outputs(shape)),
        cost=lambda shape: 1.5e-5 * shape.rows * shape.contents.places,
        needs="a latitude and a longitude",
        keeps_rows=True,
    ),
)
REPRESENTATIONS = {entry.name: entry for entry in ENTRIES}


def counts_words(names: Iterable[str]) -> bool:
    """Whether a model with these representations is shown the plain word counts."""
    return not any(REPRESENTATIONS[name].replaces_words for name in names)


def widened(shape: Shape, names: Iterable[str]) -> Shape:
    """Roughly the codes with these representations."""
    added = sum(REPRESENTATIONS[name].width(shape) for name in names)
    return replace(shape, width=shape.width + added - (0 if counts_words(names) else shape.contents.counted_words))
