"""The training flow."""

from contextlib import closing

from prefect import flow

from schemas.results import RunResult
from schemas.settings import Settings
from tasks.evaluation.task import evaluate
from tasks.ingestion.task import ingest
from tasks.preloading import preloading
from tasks.preprocessing.task import preprocess, split
from tasks.reporting.task import report
from tasks.tracking.task import look_up, prepare_to_publish, publish
from tasks.training.candidates import key_columns
from tasks.training.setup import open_pool, search_deadline
from tasks.training.task import train
from tasks.validation.task import validate


@flow(name="train", validate_parameters=False, persist_result=False)
def train_flow(
    settings: Settings, scheduled: bool = False, started: float | None = None, digest: str | None = None
) -> RunResult:
    """`started` is when the process began, on the monotonic clock: a time limit counts from there.

    `digest` is the source's, where the caller has already read it.
    """
    occasion, earlier, champion = look_up(settings, scheduled, started, digest)
    if earlier:
        return earlier
    data = validate(ingest(settings, settings.target, key_columns(settings)), settings, champion, scheduled)
    rows = split(data, settings, champion)
    data, bench, judge = preprocess(data, rows, settings, occasion.end)
    with closing(open_pool(bench, settings)) as pool:
        pool.start()
        with preloading(prepare_to_publish):
            runner = train(bench, judge, pool, occasion.workspace.fits, settings, search_deadline(occasion.end, data))
        evaluation = evaluate(data, rows, runner, judge, settings, occasion.end)
        figures = report(evaluation, runner, judge, settings, occasion.end)
    return publish(occasion, data, rows, runner, judge, evaluation, figures)
