"""What is saved beside a model, so that later runs can judge it and challenge it."""

import numpy as np

from schemas.model_info import ModelInfo, Problem
from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation
from tasks.model.parsing.names import find_name
from tasks.operations.known_rows import KnownRows


def model_info(evaluation: Evaluation, settings: Settings) -> ModelInfo:
    data, scorer, test = evaluation.training.data, evaluation.training.scorer, evaluation.test
    costs = "" if scorer.rule.costs is None else f" under the costs {_costs(scorer.rule.costs)}"
    problem = Problem(
        target=[column.name for column in data.target.columns],
        group=settings.group and find_name(settings.group, data.columns),
        time=settings.time and find_name(settings.time, data.columns),
        weight=settings.weight and find_name(settings.weight, data.columns),
        monotone={find_name(name, data.columns) or name: way for name, way in settings.monotone.items()},
        rule=f"a threshold of {scorer.rule.value:g}" if scorer.rule.kind == "fixed" else f"{scorer.rule}{costs}",
        features=sorted(data.inputs),
        columns=sorted(data.columns),
        dropped=sorted(settings.drop),
    )
    return ModelInfo(
        kind="run",
        task=data.target.task,
        labels=list(data.target.labels),
        decimal=data.target.columns[0].decimal,
        problem=problem,
        split=(settings.seed, settings.test_size),
        refit=evaluation.refitted,
        metric=scorer.metric.name,
        test=test.scores,
        test_intervals=test.intervals,
        unweighted_test=test.unweighted.scores if test.unweighted else {},
        unweighted_test_intervals=test.unweighted.intervals if test.unweighted else {},
        test_rows=len(evaluation.training.split.test),
    )


def _costs(costs: np.ndarray) -> str:
    """Those that depart from 1 for a mistake, so that a further class alone changes nothing."""
    return ", ".join(f"{cost:g}" for cost in costs[costs != 1 - np.eye(len(costs))]) or "1"


def known_rows(evaluation: Evaluation, info: ModelInfo) -> dict[str, np.ndarray]:
    training, tested = evaluation.training, evaluation.test.scored if evaluation.refitted else None
    return KnownRows.of(training.data, training.split, info.problem.group, tested).arrays()
