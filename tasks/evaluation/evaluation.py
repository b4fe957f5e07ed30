"""From finished trials to a tested model and a verdict."""

from dataclasses import dataclass

from schemas.settings import Settings
from tasks.evaluation.final import TestScores, finish_winner, score_test
from tasks.evaluation.judge import Judge
from tasks.evaluation.standings import Standings, rank
from tasks.evaluation.verdict import write_verdict
from tasks.scoring.predictor import Predictor
from tasks.training.runner import Runner
from tasks.training.setup import Split
from tasks.validation.dataset import Dataset


@dataclass(frozen=True)
class Evaluation:
    standings: Standings
    predictor: Predictor
    test: TestScores
    verdict: list[str]


def evaluate_trials(
    data: Dataset, split: Split, runner: Runner, judge: Judge, settings: Settings, deadline: float
) -> Evaluation:
    standings = rank(list(runner.trials.values()), judge, not settings.exhaustive, settings.choose == "simplest")
    may_average = settings.split == "kfold" and not settings.exhaustive
    predictor = finish_winner(standings.winner, data.target, runner, judge, may_average, deadline)
    # Every choice is made. Only now are the test rows looked at.
    features = runner.bench.featurizer.transform(data.frame[data.named("feature")].iloc[split.test])
    test = score_test(predictor, features, data.y[split.test], data.units[split.test], judge)
    return Evaluation(standings, predictor, test, write_verdict(standings, test, data.target, judge))
