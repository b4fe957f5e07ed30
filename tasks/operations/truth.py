"""The true target of scored rows: reading it, and scoring a model's outputs against it."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.errors import InputError, counted, listed
from schemas.settings import ReadSettings
from tasks.metrics.definitions import METRICS, Scored, all_scores, defined
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.names import find_name
from tasks.model.parsing.spelling import Spelling, file_spelling
from tasks.model.parsing.values import expected, parse, with_options
from tasks.operations.training_rows import TrainingRows
from tasks.tracking.saved_model import SavedModel

_BLANK_LABELS = ("na", "n/a")  # unless the model knows them as labels
_NAMED_LABELS = 100


class TruthScorer:
    """Gathers the truth and the outputs of one table, a chunk at a time."""

    def __init__(self, saved: SavedModel, settings: ReadSettings, delimiter: str | None = None) -> None:
        self._saved, self._labels = saved, saved.info.labels
        stored = saved.model.predictor.target.columns if saved.info.task else ()
        # Rebuilt, since they are of the model's own class. Those of format 1 do not say which marks they held.
        columns = [Column(**{"marks": column.decimal} | vars(column)) for column in stored]
        self._columns = [with_options(c, settings.date_order, settings.missing, settings.last_year) for c in columns]
        self._spelling = Spelling(settings.decimal, settings.timezone, delimiter)
        self._refusal: str | None = None
        self._parts: list[Scored] = []
        self._unknown: Counter[str] = Counter()
        self._unreadable = 0
        self._training_rows = TrainingRows(saved)

    def add(self, raw: pd.DataFrame, outputs: pd.DataFrame, inputs: Callable[[], pd.DataFrame]) -> None:
        """`inputs` gives the rows as the model reads them."""
        try:
            truth = self.read(raw)
        except InputError as error:
            # The predictions do not rest on the target, so a doubt about it costs only the scores.
            truth, self._refusal = None, str(error)
        if truth is not None:
            self._parts.append(as_scored(self._saved, outputs, truth, self._labels))
            usable = _usable(outputs, truth)
            self._training_rows.add(inputs()[usable], truth[usable])

    def read(self, raw: pd.DataFrame) -> np.ndarray | None:
        """The target, if the rows hold it: numbers, or positions among the model's labels, with the position after
        the last for a label that it does not know. NaN is a blank."""
        names = [find_name(column.name, set(raw.columns)) for column in self._columns]
        if not names or None in names:
            return None
        self._spelling = file_spelling(raw, dict(zip(map(str, names), self._columns, strict=True)), self._spelling)
        if not self._labels:
            values, unreadable = parse(raw[names[0]], self._columns[0], self._spelling)
            self._unreadable += len(unreadable)
            return values
        first, *rest = (
            pd.Series(parse(raw[name], Column(column.name, "categorical", blanks=column.blanks)).values)
            for name, column in zip(names, self._columns, strict=True)
        )
        labels = pd.Categorical(first.str.cat(rest, sep="/") if rest else first)
        codes = self._codes(labels.categories.tolist())
        rows = np.bincount(labels.codes + 1, minlength=len(codes) + 1)[1:]
        for place in np.flatnonzero((codes == len(self._labels)) & (rows > 0))[:_NAMED_LABELS]:
            self._unknown[labels.categories[place]] += rows[place]
        return np.append(codes, np.nan)[labels.codes]

    def _codes(self, spellings: list[str]) -> np.ndarray:
        codes = Vocabulary(self._labels).codes(spellings).astype(float)
        column, *others = self._columns
        if not others and column.kind in ("numeric", "datetime"):
            # Classes that are numbers or dates are known by their value, however it is spelt.
            known = parse(pd.Series(self._labels, dtype="str"), column, Spelling(column.decimal)).values
            found = parse(pd.Series(spellings, dtype="str"), column, self._spelling).values
            places = {value: place for place, value in enumerate(known)}
            codes = np.where(codes < 0, [places.get(value, -1) for value in found], codes)
        blank = [spelling.lower() in _BLANK_LABELS for spelling in spellings]
        return np.where(codes >= 0, codes, np.where(blank, np.nan, len(self._labels)))

    def scores(self) -> dict[str, float]:
        every = self.joined()
        return {} if every is None else scores_of(str(self._saved.info.task), every)

    def findings(self) -> list[Finding]:
        name, found = "/".join(column.name for column in self._columns), []
        if self._unknown and (every := self.joined()) is not None:
            message = (
                f"{name!r} has labels that the model does not know in "
                f"{counted(int((every.y == len(self._labels)).sum()), 'row')}: "
                f"{listed(label for label, _ in self._unknown.most_common())}. They count as wrong, and are left out "
                "of the scores of probabilities. If one stands for a blank, name it with --missing."
            )
            found.append(Finding("unknown_label", name, message))
        if self._refusal:
            return [Finding("missing_target", name, f"There are no scores. {self._refusal}")]
        if self._unreadable:
            rows = counted(self._unreadable, "row")
            message = f"{name!r} {expected(self._columns[0])}, which fails in {rows}. The scores leave those out."
            found.append(Finding("missing_target", name, message))
        if trained := int(self._training_rows.mask().sum()):
            message = (
                f"The model was trained on {counted(trained, 'row')} of this table. They would flatter it, "
                "so the scores leave them out."
            )
            found.append(Finding("training_rows", None, message))
        return found

    def joined(self) -> Scored | None:
        if self._refusal or not (new := ~self._training_rows.mask()).any():
            return None
        return Scored.joined(self._parts).take(new)


def scores_of(task: str, scored: Scored) -> dict[str, float]:
    """Every score that is defined. A row with an unknown label is a wrong decision, and has no probability to judge."""
    if task == "regression" or (known := scored.y < scored.values.shape[1]).all():
        return defined(all_scores(task, scored))
    scores = all_scores(task, scored, known) if known.any() else {}
    shares = np.pad(scored.values, ((0, 0), (0, 1)))
    with_unknown = scored._replace(ranking=shares, values=shares)
    for name, metric in METRICS[task].items():
        if metric.tally is METRICS[task]["accuracy"].tally:
            scores[name] = metric.score(with_unknown)
    return defined(scores)


def _usable(outputs: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    return np.isfinite(truth) & outputs["prediction"].notna().to_numpy()


def as_scored(saved: SavedModel, outputs: pd.DataFrame, truth: np.ndarray, labels: list[str]) -> Scored:
    """A model's outputs beside the truth, in the order of `labels`, which need not be the model's own."""
    usable = _usable(outputs, truth)
    outputs, truth = outputs[usable], truth[usable]
    if not labels:
        values = outputs["prediction"].to_numpy(float)
        return Scored(truth, values, values, values)
    own = saved.info.labels
    answers, spellings = pd.factorize(outputs["prediction"])
    chosen = Vocabulary(own).codes([str(spelling) for spelling in spellings])[answers]
    shares, chosen = in_label_order(
        outputs[[f"probability_{label}" for label in own]].to_numpy(float), chosen, own, labels
    )
    return Scored(truth.astype(int), shares, shares, chosen)


def in_label_order(
    values: np.ndarray, chosen: np.ndarray, own: list[str], labels: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and labels by the classes `own`, in the order of `labels`, which may have gained or lost some."""
    if not labels:
        return values, chosen
    places = Vocabulary(labels).codes(own)
    shares = np.zeros((len(values), len(labels) + 1))  # the last column takes the classes that are gone
    shares[:, places] = values
    return shares[:, :-1], np.where(places[chosen] < 0, shares[:, :-1].argmax(axis=1), places[chosen])
