"""The steps from a checked table to a tested model. They need neither Prefect nor MLflow."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from schemas.settings import Settings
from tasks.evaluation.by_segment import by_segment
from tasks.evaluation.cautious import cautious_scores
from tasks.evaluation.evaluation import Evaluation, evaluate
from tasks.evaluation.final_refit import fitter_of_all_rows, refit_on_all_rows
from tasks.evaluation.leaderboard import rank
from tasks.evaluation.range_fitting import with_ranges
from tasks.evaluation.speed import with_speed
from tasks.ingestion.table import column_named, read_table
from tasks.preprocessing.split_plan import split_rows
from tasks.preprocessing.splits import EarlierSplit
from tasks.runtime.dask_pool import DaskPool
from tasks.runtime.pool import LocalPool
from tasks.training.candidates import check_names, key_columns
from tasks.training.deadlines import Deadlines
from tasks.training.fit_runner import FitRunner
from tasks.training.fold_fitter import FoldFitter
from tasks.training.refit import refit
from tasks.training.search import search
from tasks.training.setup import TrainingSet, preprocess
from tasks.training.store import FitStore
from tasks.validation.dataset import Dataset, build_dataset
from tasks.validation.leaks import audit_leaks


class Stage(Protocol):
    """How a step is run: a flow makes it a Prefect task."""

    def __call__[Step: Callable[..., object]](self, name: str, step: Step) -> Step: ...


def directly[Step: Callable[..., object]](name: str, step: Step) -> Step:
    return step


def read_dataset(settings: Settings) -> Dataset:
    """The checked table, where there is no champion to check it against."""
    check_names(settings)
    return build_dataset(read_table(settings, settings.target, key_columns(settings)), settings)


def fit(settings: Settings) -> Evaluation:
    """From the source to the model, keeping nothing on disk."""
    data = read_dataset(settings)
    deadlines = Deadlines.after(settings.time_limit)
    training = prepare(data, settings, deadlines)
    with TemporaryDirectory(prefix="foldwise-") as fits, workers(training.fitter, settings, Path(fits)) as runner:
        return train(training, runner, settings, deadlines)


def prepare(
    data: Dataset,
    settings: Settings,
    deadlines: Deadlines,
    earlier: EarlierSplit | None = None,
    stage: Stage = directly,
) -> TrainingSet:
    split = stage("split", split_rows)(data, settings, earlier)
    data = stage("audit", audit_leaks)(data, split.train, settings)
    return stage("preprocess", preprocess)(data, split, settings, deadlines)


@contextmanager
def workers(fitter: FoldFitter, settings: Settings, fits: Path) -> Iterator[FitRunner]:
    """The pool and the store of finished fits. Stages borrow them, and no record holds them."""
    with closing(DaskPool(fitter, settings.dask) if settings.dask else LocalPool(fitter, settings.workers)) as pool:
        pool.start()
        yield FitRunner(fitter, pool, store := FitStore(fits, fitter.key), settings.fit_limit)
    store.drop_spare_pipelines()
    store.trim(settings.cache_size * 1e9)


def train(
    training: TrainingSet, runner: FitRunner, settings: Settings, deadlines: Deadlines, stage: Stage = directly
) -> Evaluation:
    segments = list(dict.fromkeys(column_named(name, training.data.columns, "--segment") for name in settings.segment))
    searched = stage("train", search)(training, runner, settings, deadlines)
    leaderboard = stage("rank", rank)(searched.trials, training.scorer, training.fitter, settings, searched.stacks)
    members, pictured = leaderboard.winner.members, leaderboard.readable()
    fitted = stage("refit", refit)(members, pictured, runner, settings, deadlines.refit())
    cautious = stage("cautious", cautious_scores)(training, leaderboard)
    evaluation = stage("evaluate", evaluate)(training, searched, leaderboard, fitted, cautious, settings)
    evaluation = stage("ranges", with_ranges)(evaluation)
    evaluation = stage("segments", by_segment)(evaluation, segments)
    if settings.refits:
        # Workers of its own, so that those of the search never hold a test row.
        with workers(fitter_of_all_rows(training), settings, runner.store.root) as on_all_rows:
            evaluation = stage("refit on all rows", refit_on_all_rows)(evaluation, on_all_rows, settings)
    return with_speed(evaluation, settings.max_predict_ms)
