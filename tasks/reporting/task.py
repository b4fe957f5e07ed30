from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.judge import Judge
from tasks.progress import announce
from tasks.reporting.report import Report, build_report
from tasks.stage import stage
from tasks.training.runner import Runner


@stage()
def report(evaluation: Evaluation, runner: Runner, judge: Judge, settings: Settings, end: float | None) -> Report:
    announce("Drawing the report", 1.0)
    publishing = 0.3 + 0.04 * len(runner.trials)
    return build_report(evaluation, runner, judge, settings, end - publishing if end else float("inf"))
