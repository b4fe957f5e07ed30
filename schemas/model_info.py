"""What a saved model says of itself, in `about.json`. What format 1 lacks has a default."""

from typing import Literal

from schemas.columns import Task
from schemas.results import Interval, Record

MODEL_FORMAT = 2


class Problem(Record):
    """What a person chose."""

    target: list[str] = []
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    monotone: dict[str, str] = {}
    rule: str | None = None  # how probabilities become a label
    features: list[str] = []
    columns: list[str] = []
    dropped: list[str] = []  # by name, whether or not the table still had them


class ModelInfo(Record):
    format: int = MODEL_FORMAT
    kind: Literal["run", "explore"]
    loader: str = ""  # the module that loads it, in its own copy of the code
    task: Task | None = None
    labels: list[str] = []
    decimal: str = "."  # of the target
    problem: Problem = Problem()
    split: tuple[int, float] | None = None  # the seed and the test size
    refit: bool = False  # fitted again on all the rows, after the test
    metric: str | None = None
    test: dict[str, float] = {}
    test_intervals: dict[str, Interval] = {}
    # Under --weight, what live scores are compared with, since scored rows bring no weights.
    unweighted_test: dict[str, float] = {}
    unweighted_test_intervals: dict[str, Interval] = {}
    test_rows: int = 0
