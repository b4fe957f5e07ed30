from pathlib import Path

from schemas.settings import Settings
from tasks.evaluation.judge import Judge
from tasks.stage import stage
from tasks.training.pool import Pool
from tasks.training.runner import Runner
from tasks.training.search import Search
from tasks.training.store import FitStore
from tasks.training.workbench import Workbench


@stage()
def train(bench: Workbench, judge: Judge, pool: Pool, fits: Path, settings: Settings, deadline: float | None) -> Runner:
    runner = Runner(bench, pool, FitStore(fits, bench.key), settings.fit_limit)
    Search(runner, judge, settings, deadline).run()
    return runner
