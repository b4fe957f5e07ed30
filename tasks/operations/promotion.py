"""Champion and challenger: a new version takes over only on fair evidence."""

from dataclasses import dataclass, field

import numpy as np

from schemas.columns import Finding
from schemas.errors import InputError, listed
from schemas.figures import number
from schemas.model_info import ModelInfo, Problem
from schemas.settings import Settings
from tasks.metrics.definitions import Metric, Scored
from tasks.model.parsing.names import find_name
from tasks.operations.scoring import stored_call
from tasks.operations.truth import as_scored
from tasks.preprocessing.splits import EarlierSplit
from tasks.tracking.saved_model import SavedModel
from tasks.validation.dataset import Dataset

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    reason: str
    evidence: dict[str, float] = field(default_factory=dict)


def describe_problem(data: Dataset, settings: Settings) -> Problem:
    """What a person chose. When this changes, the old champion answers another question."""
    return Problem(
        target=[column.name for column in data.target.columns],
        task=settings.task,
        positive=settings.positive,
        group=settings.group and find_name(settings.group, data.columns),
        time=settings.time and find_name(settings.time, data.columns),
        features=sorted(data.named("feature")),
        columns=sorted(data.columns),
        choices=[sorted(settings.drop), sorted(settings.keep)],
    )


def check_no_column_vanished(champion: SavedModel | None, columns: list[str]) -> None:
    """For unattended runs, in which a missing column is an accident and no one's choice."""
    used = champion.info.problem.features if champion else []
    if gone := [name for name in used if find_name(name, columns) is None]:
        raise InputError(
            f"The data breaks the contract: it lacks {listed(gone)}, which the champion uses. Restore that; or, if it "
            "is gone for good, run the pipeline once by hand."
        )


def earlier_split(champion: SavedModel | None, data: Dataset, settings: Settings) -> EarlierSplit | None:
    if champion is None or champion.info.split != (settings.seed, settings.test_size):
        return None
    problem, before = describe_problem(data, settings), champion.info.problem
    same = all(getattr(problem, key) == getattr(before, key) for key in ("target", "group", "time"))
    return EarlierSplit(champion.keys["train"], champion.keys["test"]) if same else None


def retraining_drift(champion: SavedModel | None, data: Dataset) -> list[Finding]:
    """How the rows that are new to the champion differ from its training data."""
    if champion is None or not set(champion.info.problem.features) <= data.columns.keys():
        return []
    new = ~np.isin(data.keys, np.concatenate(list(champion.keys.values())))
    if not new.any():
        return []
    scorer = champion.model.scorer(bad_rows="set_aside")
    stored_call(scorer.read, data.frame[new])
    found = [finding for finding in scorer.findings() if finding.code in ("drift", "unseen_category", "new_blanks")]
    return [
        Finding(
            f.code,
            f.column,
            f"Since version {champion.version}: {f.message.removesuffix(' They are scored as unknown.')}",
        )
        for f in found
    ]


def challenge(
    champion: SavedModel | None,
    data: Dataset,
    test: np.ndarray,
    scored: Scored | None,
    metric: Metric,
    settings: Settings,
    scheduled: bool,
) -> Promotion:
    if champion is None:
        return Promotion(True, "It is now the champion.")
    old = f"version {champion.version}"
    if changed := _what_changed(champion.info, data, settings, scheduled):
        return Promotion(True, f"It replaces {old} as champion, since {changed} changed.")
    unfair = Promotion(
        False, f"The champion stays {old}: too few test rows are new to both models for a fair comparison."
    )
    fair = ~np.isin(data.keys[test], champion.keys["train"])
    if (
        scored is None
        or fair.sum() < min(_FEWEST_ROWS, len(test))
        or bool(champion.info.labels) != bool(data.target.labels)
    ):
        return unfair
    try:
        outputs = stored_call(
            champion.model.scorer(bad_rows="set_aside", watch=False).score, data.frame.iloc[test[fair]]
        )
    except InputError as error:
        return Promotion(False, f"The champion stays {old}, which cannot score this table for a comparison: {error}")
    fair[fair] = usable = outputs["prediction"].notna().to_numpy()
    if fair.sum() < min(_FEWEST_ROWS, len(test)):
        return unfair
    theirs = metric.score(as_scored(champion, outputs[usable], data.y[test[fair]], list(data.target.labels)))
    ours = metric.score(scored, fair)
    if not np.isfinite([theirs, ours]).all():
        return unfair
    promoted = metric.sign * (ours - theirs) >= settings.margin - 1e-9 * abs(theirs)
    margin = f", with a margin of {settings.margin:g} to clear" if settings.margin else ""
    evidence = (
        f"{metric.name} {number(ours)} against {number(theirs)} on {fair.sum():,} rows that neither was "
        f"trained on{margin}"
    )
    reason = (
        f"It replaces {old} as champion: {evidence}."
        if promoted
        else f"The champion stays {old}: the new version has {evidence}."
    )
    return Promotion(bool(promoted), reason, {"challenger": ours, "champion": theirs, "rows": float(fair.sum())})


def _what_changed(info: ModelInfo, data: Dataset, settings: Settings, scheduled: bool) -> str | None:
    now, before = describe_problem(data, settings), info.problem
    for key, words in (("target", "the target"), ("group", "--group"), ("time", "--time")):
        if getattr(now, key) != getattr(before, key):
            return words
    if now.task != before.task and info.task != data.target.task:
        return "the task"
    if now.positive != before.positive and info.labels[1:] != list(data.target.labels[1:]):
        return "the positive class"
    # The audit alone may also drop a column that went blank, and that is no one's choice.
    by_hand = now.choices != before.choices or (not scheduled and now.columns != before.columns)
    return "the columns used" if by_hand and now.features != before.features else None
