"""The training flow."""

from prefect import flow

from flows.stage import stage
from flows.steps import ingest, prepare_to_publish, publish
from schemas.results import RunResult
from schemas.settings import Settings
from tasks import engine
from tasks.operations.context import look_up
from tasks.operations.promotion import earlier_split
from tasks.operations.retraining import validate
from tasks.reporting.report import build_report
from tasks.runtime.preloading import preloading
from tasks.training.candidates import key_columns
from tasks.training.diagnosis import diagnose


@flow(name="train", validate_parameters=False, persist_result=False)
def train_flow(
    settings: Settings, scheduled: bool = False, started: float | None = None, digest: str | None = None
) -> RunResult:
    """`started` is when the process began, on the monotonic clock: a time limit counts from there.

    `digest` is the source's, where the caller has already read it.
    """
    context = stage("look-up", look_up)(settings, scheduled, started, digest)
    if context.earlier:
        return context.earlier
    data = stage("validate", validate)(
        stage("ingest", ingest)(settings, settings.target, key_columns(settings)), context
    )
    training = engine.prepare(data, settings, context.deadlines, earlier_split(context.champion, data, settings), stage)
    with engine.workers(training, settings, context.workspace.fits) as runner, preloading(prepare_to_publish):
        evaluation = engine.train(training, runner, settings, context.deadlines, stage)
        deadline, diagnosis = context.deadlines.report(len(evaluation.search.trials)), None
        if settings.diagnose:
            leader = next(iter(evaluation.leaderboard.winner.members))
            diagnosis = stage("diagnose", diagnose)(leader, training.scorer, runner.pool, deadline)
        report = stage("report", build_report)(evaluation, diagnosis, runner.pool, deadline)
    return stage("publish", publish)(context, evaluation, report)
