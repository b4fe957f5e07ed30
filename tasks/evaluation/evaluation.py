"""From the winner's fitted pipelines to a tested model and a verdict."""

from dataclasses import dataclass

from schemas.columns import Finding
from schemas.results import CautiousScore, Coverage, Segment
from schemas.settings import TableSettings
from tasks.evaluation.leaderboard import Entry, Leaderboard
from tasks.evaluation.testing import TestScores, score_test
from tasks.evaluation.verdict import cautious_findings, write_verdict
from tasks.model.ensemble import Ensemble, Member
from tasks.model.table_model import TableModel
from tasks.preprocessing.split_plan import Change
from tasks.preprocessing.splits import Rows
from tasks.preprocessing.wrapping import table_model, with_decision_basis
from tasks.training.refit import FittedModels, Pipelines
from tasks.training.setup import TrainingSet
from tasks.training.trials import SearchResult


@dataclass(frozen=True)
class Evaluation:
    """All that the engine found."""

    training: TrainingSet
    search: SearchResult
    leaderboard: Leaderboard
    fitted: FittedModels
    model: TableModel
    test: TestScores
    cautious: tuple[CautiousScore, ...]
    verdict: list[str]
    findings: list[Finding]
    fit_counts: dict[str, int]  # computed and reused
    segments: tuple[Segment, ...] = ()
    coverage: Coverage | None = None
    refitted: bool = False  # `model` was fitted again on all the rows, after the test


def evaluate(
    training: TrainingSet,
    search: SearchResult,
    leaderboard: Leaderboard,
    fitted: FittedModels,
    cautious: tuple[CautiousScore, ...],
    settings: TableSettings,
) -> Evaluation:
    data, split, featurizer = training.data, training.split, training.fitter.featurizer
    ensemble = assemble(leaderboard.winner, training, fitted.final)
    # Every choice is made. Only now are the test rows looked at.
    features = featurizer.transform(data.frame[data.named("feature")].iloc[split.test])
    test = score_test(ensemble, features, Rows.of(data).take(split.test), training.scorer)
    model = table_model(data, split.train, featurizer, ensemble, settings)
    out_of_fold = leaderboard.winner.predictions
    assert out_of_fold is not None
    model = with_decision_basis(model, training.scorer.rule, out_of_fold.values, out_of_fold.y, out_of_fold.weights)
    counts = {how: search.counts[how] + fitted.counts[how] for how in search.counts}
    verdict = write_verdict(leaderboard, test, cautious, data.target, training.scorer)
    verdict += _recency_lines(leaderboard.winner, split.change)
    verdict += [search.ending] if search.ending else []
    findings = [*fitted.findings, *cautious_findings(cautious, training.scorer.metric.name)]
    return Evaluation(training, search, leaderboard, fitted, model, test, cautious, verdict, findings, counts)


def _recency_lines(winner: Entry, change: Change | None) -> list[str]:
    lines = [f"The rule changed at about {change.date}, so every score is of later rows."] if change else []
    used = dict.fromkeys(recency.description for trial in winner.members if (recency := trial.candidate.recency))
    lines += [f"The model favours recent rows: it learns from {' and from '.join(used)}."] if used else []
    return [" ".join(lines)] if lines else []


def assemble(entry: Entry, training: TrainingSet, pipelines: Pipelines) -> Ensemble:
    predictions, target, scorer = entry.predictions, training.data.target, training.scorer
    assert predictions is not None
    members = [Member(pipelines[trial], scorer.of(trial).calibrator, weight) for trial, weight in entry.members.items()]
    calibrator = None if entry.trial else predictions.calibrator
    return Ensemble(target, members, calibrator, predictions.decision, scorer.floor, entry.stacker)
