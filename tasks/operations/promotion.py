"""Champion and challenger: production changes only on evidence, or on a person's word."""

from dataclasses import dataclass, field, replace

import numpy as np

from schemas.errors import InputError, counted
from schemas.figures import number
from schemas.model_info import ModelInfo
from schemas.results import Gate
from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation
from tasks.model.parsing.levels import Vocabulary
from tasks.operations.champion_review import ChampionReview, review
from tasks.operations.head_to_head import head_to_head
from tasks.operations.retraining import unexcused
from tasks.tracking.registry import champion_version, find_champion
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Promotion:
    promoted: bool
    grounds: str  # the end of a sentence
    evidence: dict[str, float] = field(default_factory=dict)
    champion: int | None = None  # the version that was challenged

    @property
    def reason(self) -> str:
        if self.champion is None:
            outcome = "It is now the champion" if self.promoted else "It is not made champion"
        elif self.promoted:
            outcome = f"It replaces version {self.champion} as champion"
        else:
            outcome = f"The champion stays version {self.champion}"
        return f"{outcome}: {self.grounds}." if self.grounds else f"{outcome}."


def decide(
    evaluation: Evaluation,
    info: ModelInfo,
    gates: list[Gate],
    workspace: Workspace,
    reviewed: ChampionReview | None,
    settings: Settings,
) -> Promotion:
    """`reviewed` is from before the training, and serves unless the champion has changed since."""
    version = champion_version(workspace, settings.model_name)
    if not (promotion := _on_its_own(evaluation, gates, settings)):
        if reviewed and reviewed.champion.version != version:
            reviewed = None
        if champion := reviewed.champion if reviewed else find_champion(workspace, settings.model_name, "run"):
            promotion = _against(champion, reviewed, evaluation, info, settings)
        else:
            promotion = Promotion(True, "that version's files are gone" if version else "")
    return replace(promotion, champion=version)


def _on_its_own(evaluation: Evaluation, gates: list[Gate], settings: Settings) -> Promotion | None:
    """The decision, where it does not depend on the champion."""
    if failed := [gate.message for gate in gates if not gate.passed]:
        return Promotion(False, "; ".join(failed))
    if evaluation.search.interrupted:
        return Promotion(False, "the search was stopped by Ctrl-C")
    if settings.promote != "if_better":
        return Promotion(settings.promote == "always", f"--promote {settings.promote} was given")
    if not evaluation.leaderboard.beats_baseline:
        return Promotion(False, "the new version does not clearly beat the baseline")
    return None


def _against(
    champion: SavedModel, reviewed: ChampionReview | None, evaluation: Evaluation, info: ModelInfo, settings: Settings
) -> Promotion:
    if changed := _other_question(champion.info, info):
        return Promotion(False, f"the new version answers another question, since {changed}")
    reviewed = reviewed or review(champion, evaluation.training.data)
    if broken := unexcused(reviewed, settings):
        faults = "; ".join(f"{name!r} {fault}" for name, fault in list(broken.items())[:5])
        return Promotion(False, f"the data looks broken ({faults}). Mend the data, or give up a column with --drop")
    if reviewed.unloadable:
        return Promotion(True, f"that version no longer loads ({reviewed.unloadable})")
    return _compare(reviewed, evaluation, settings.margin)


def _other_question(before: ModelInfo, now: ModelInfo) -> str | None:
    def column(name: str | None) -> str:
        return repr(name) if name else "not set"

    old, new = before.problem, now.problem
    differences = [
        ("the target", column("/".join(old.target)), column("/".join(new.target))),
        ("the task", before.task, now.task),
        ("--group", column(old.group), column(new.group)),
        ("--time", column(old.time), column(new.time)),
        ("--weight", column(old.weight), column(new.weight)),
    ]
    if before.task == now.task == "binary" and Vocabulary(now.labels).codes(before.labels[1:])[0] != 1:
        differences.append(("the positive class", repr(before.labels[1]), repr(now.labels[1])))
    # Format 1 does not record its rule; the comparison of decisions still guards it.
    differences.append(("the decision rule", old.rule or new.rule, new.rule))
    return next((f"{what} was {was} and is {is_now}" for what, was, is_now in differences if was != is_now), None)


def _compare(reviewed: ChampionReview, evaluation: Evaluation, margin: float) -> Promotion:
    scorer, metric = evaluation.training.scorer, evaluation.training.scorer.metric
    try:
        contest = head_to_head(reviewed, evaluation)
    except InputError as error:
        return _unfair(f"it cannot score this table ({str(error).removesuffix('.')})")
    if contest is None or len(contest) < _FEWEST_ROWS:
        return _unfair(_why_too_few(reviewed, len(contest) if contest else 0))
    ours, theirs = metric.score(contest.ours), metric.score(contest.theirs)
    if not np.isfinite([ours, theirs]).all():
        return _unfair(f"{metric.name} cannot be computed on the {len(contest):,} rows that neither was trained on")
    evidence = {"challenger": ours, "champion": theirs, "rows": float(len(contest))}
    scores = f"{metric.name} {_against_each_other(ours, theirs)} on {len(contest):,} rows that neither was trained on"
    scores += f", with a margin of {margin:g} to clear" if margin else ""
    if metric.sign * (ours - theirs) < margin - 1e-9 * abs(theirs):
        return Promotion(False, f"the new version has {scores}", evidence)
    if worse := contest.worse_decisions(scorer.rule, scorer.seed):
        decisions = f"{worse[0]} {_against_each_other(*worse[1:])}"
        return Promotion(False, f"the new version has {scores}, but its decisions are worse ({decisions})", evidence)
    return Promotion(True, scores, evidence)


def _against_each_other(ours: float, theirs: float) -> str:
    if number(ours) == number(theirs) and ours != theirs:
        return f"{ours:.7g} against {theirs:.7g}"
    return f"{number(ours)} against {number(theirs)}"


def _why_too_few(reviewed: ChampionReview, rows: int) -> str:
    if reviewed.rows is None:
        return f"it cannot read this table ({str(reviewed.unreadable).removesuffix('.')})"
    if not (reviewed.rows.trained | reviewed.rows.tested | reviewed.rows.new).all():
        return "its training rows cannot be told from new ones, now that columns are gone or rounded anew"
    return f"the test has {counted(rows, 'row')} that neither was trained on, and {_FEWEST_ROWS} are needed"


def _unfair(cause: str) -> Promotion:
    return Promotion(False, f"there is no fair comparison, since {cause}")
