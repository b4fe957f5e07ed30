"""The training flow."""

from prefect import flow

from flows.stage import stage
from flows.steps import flow_tags, ingest, post_verdict, prepare_to_publish, publish
from schemas.results import RunResult
from schemas.settings import Settings
from tasks import engine
from tasks.ingestion.digest import Snapshot
from tasks.operations.context import RunContext, look_up
from tasks.operations.retraining import droppable, validate
from tasks.reporting.explanation import effect_columns
from tasks.reporting.report import build_report
from tasks.runtime.preloading import preloading
from tasks.training.candidates import key_columns
from tasks.training.diagnosis import diagnose


@flow(name="train", validate_parameters=False, persist_result=False)
def train_flow(
    settings: Settings, scheduled: bool = False, started: float | None = None, snapshot: Snapshot | None = None
) -> RunResult:
    """`started` is when the process began, on the monotonic clock: a time limit counts from there.

    `snapshot` is the source's, where the caller has already read it.
    """
    context = stage("look-up", look_up)(settings, scheduled, started, snapshot)
    if context.earlier:
        return context.earlier
    result = train_steps(context, flow_tags(context.workspace), stage)
    post_verdict(result, context.workspace)
    return result


def train_steps(context: RunContext, tags: dict[str, str], stage: engine.Stage) -> RunResult:
    settings, deadlines, champion = context.settings, context.deadlines, context.champion
    columns = settings.target, key_columns(settings), droppable(champion)
    table, digest = stage("ingest", ingest)(context.snapshot, settings, *columns)
    context = context.having_read(digest)
    checked = stage("validate", validate)(table, settings, champion, context.scheduled)
    del table  # before workers are forked
    training = engine.prepare(checked.data, settings, deadlines, checked.earlier, stage)
    effects = effect_columns(settings.effect_of, training.data)
    with engine.workers(training.fitter, settings, context.workspace.fits) as runner, preloading(prepare_to_publish):
        evaluation = engine.train(training, runner, settings, deadlines, stage)
        deadline, diagnosis = deadlines.report(len(evaluation.search.trials)), None
        if settings.diagnose:
            leader = next(iter(evaluation.leaderboard.winner.members))
            diagnosis = stage("diagnose", diagnose)(leader, training.scorer, runner.pool, deadline)
        report = stage("report", build_report)(evaluation, diagnosis, runner.pool, deadline, effects)
    return stage("publish", publish)(context, checked.review, evaluation, report, tags)
