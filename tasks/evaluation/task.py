from schemas.settings import Settings
from tasks.evaluation.evaluation import Evaluation, evaluate_trials
from tasks.evaluation.judge import Judge
from tasks.progress import announce
from tasks.stage import stage
from tasks.training.runner import Runner
from tasks.training.setup import Split
from tasks.validation.dataset import Dataset


@stage()
def evaluate(
    data: Dataset, rows: Split, runner: Runner, judge: Judge, settings: Settings, end: float | None
) -> Evaluation:
    announce("Weighing the results", 1.0)
    return evaluate_trials(data, rows, runner, judge, settings, end - 1 if end else float("inf"))
