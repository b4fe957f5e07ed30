"""What a saved model says of itself, in `about.json`."""

from typing import Literal

from schemas.columns import Task
from schemas.results import Record

MODEL_FORMAT = 1


class Problem(Record):
    """What a person chose."""

    target: list[str] = []
    task: str = "auto"
    positive: str | None = None
    group: str | None = None
    time: str | None = None
    features: list[str] = []
    columns: list[str] = []
    choices: list[list[str]] = []  # --drop and --keep


class ModelInfo(Record):
    format: int = MODEL_FORMAT
    kind: Literal["run", "explore"]
    loader: str = ""  # the module that loads it, in its own copy of the code
    task: Task | None = None
    labels: list[str] = []
    decimal: str = "."  # of the target
    problem: Problem = Problem()
    split: tuple[int, float] | None = None  # the seed and the test size
