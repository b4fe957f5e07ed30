"""The training rows, made ready for the search."""

import math
import time
from dataclasses import dataclass, replace

from mlalgos.catalogue.ensembles import MANY_CLASSES
from mlalgos.portfolio import SAMPLED_FOR
from schemas.settings import Settings
from tasks.metrics.definitions import choose_metric
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.metrics.own import is_own_metric, own_metric
from tasks.model.decision import choose_rule
from tasks.model.encoding.features import Featurizer
from tasks.preprocessing.split_plan import Split
from tasks.preprocessing.splits import Rows
from tasks.runtime.progress import announce
from tasks.training.candidates import Candidate, Step
from tasks.training.changes import after_any_change
from tasks.training.deadlines import Deadlines
from tasks.training.fold_fitter import FoldFitter
from tasks.training.monotone import checked_directions, monotone_of
from tasks.training.portfolio import usual_representations
from tasks.training.text_models import load_text_model
from tasks.training.unlabelled import Unlabelled
from tasks.validation.dataset import Dataset


@dataclass(frozen=True)
class TrainingSet:
    data: Dataset
    split: Split
    fitter: FoldFitter  # holds the training rows, and no test row
    scorer: OutOfFoldScorer


def preprocess(data: Dataset, split: Split, settings: Settings, deadlines: Deadlines) -> TrainingSet:
    if settings.adapts:
        announce("Looking for a change of rule")
        data, split = after_any_change(data, split, settings)
    announce("Preparing the columns")
    scorer = make_scorer(data, split, settings)
    return TrainingSet(data, split, make_fitter(data, split, scorer, settings, deadlines), scorer)


def make_scorer(data: Dataset, split: Split, settings: Settings) -> OutOfFoldScorer:
    rows = Rows.of(data).take(split.train)
    costs = settings.cost_miss, settings.cost_false_alarm, settings.cost_matrix
    if settings.metric and is_own_metric(settings.metric):
        metric = own_metric(settings.metric, data.target, rows.y, rows.weights)
    else:
        metric = choose_metric(settings.metric, data.target.task, data.y)
    rule = choose_rule(settings.threshold, *costs, data.target.labels, metric=metric.name)
    return OutOfFoldScorer(data.target.task, rows, split.folds, metric, rule, settings.seed)


def make_fitter(
    data: Dataset, split: Split, scorer: OutOfFoldScorer, settings: Settings, deadlines: Deadlines
) -> FoldFitter:
    data.require_features()
    names = data.named("feature")
    frame = data.frame[names].iloc[split.train]
    directions = checked_directions(data, dict(settings.monotone))
    # The words of an ordered level would tell a model of that level by another way.
    columns = [replace(data.columns[name], words=False) if name in directions else data.columns[name] for name in names]
    featurizer = Featurizer(columns, frame)
    if settings.text_model and featurizer.texts:
        announce("Embedding the texts")
        featurizer.text_model = load_text_model(settings.text_model)
    fitter = FoldFitter(
        featurizer,
        featurizer.transform(frame),
        scorer.rows,
        split.folds,
        data.target.labels,
        settings.seed,
        monotone_of(featurizer, directions),
        Unlabelled.of(data, split.train, featurizer),
    )
    if deadlines.limited:
        # The model that matters most must finish every fold in about half the time: on a sample, or stopped early.
        room = max(deadlines.search(data) - time.monotonic(), 1) / 2 / math.ceil(len(split.folds) / settings.workers)
        fitter.fit_seconds = None if settings.exhaustive else math.ceil(2 * room) / 2
        # Where the classes are many a network leads, whose cost hardly grows with them.
        classes = fitter.rows.classes if fitter.rows.classes < MANY_CLASSES else 3
        leader = Candidate(Step(SAMPLED_FOR), representations=usual_representations(fitter, settings))
        while fitter.shape.rows > 2_000 and leader.cost(replace(fitter.shape, classes=classes), 0) > room:
            fitter.row_cap = int(fitter.shape.rows / 1.5)
    return fitter
