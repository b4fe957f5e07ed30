from schemas.settings import Settings
from tasks.evaluation.judge import Judge
from tasks.evaluation.promotion import earlier_split
from tasks.progress import announce
from tasks.scoring.package import SavedModel
from tasks.stage import stage
from tasks.training.setup import Split, make_bench, make_judge, search_deadline, split_rows
from tasks.training.workbench import Workbench
from tasks.validation.dataset import Dataset
from tasks.validation.leaks import audit_leaks


@stage()
def split(data: Dataset, settings: Settings, champion: SavedModel | None) -> Split:
    announce("Splitting the rows")
    return split_rows(data, settings, earlier_split(champion, data, settings))


@stage()
def preprocess(data: Dataset, rows: Split, settings: Settings, end: float | None) -> tuple[Dataset, Workbench, Judge]:
    announce("Preparing the columns")
    data = audit_leaks(data, rows.train, settings)
    judge = make_judge(data, rows, settings)
    return data, make_bench(data, rows, judge, settings, search_deadline(end, data)), judge
