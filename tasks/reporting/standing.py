"""Where a candidate or a version stands, in the words that the terminal, the report, MLflow and Prefect all use."""

from collections.abc import Collection

from schemas.results import Row

PARTIAL = "raced_out"  # the status of a candidate whose score is from only some of the folds
_TELLING_METRICS = ("roc_auc", "recall", "precision", "accuracy", "f1_macro", "rmse", "mae", "r2")
_TENSES = {
    "It is now the champion": "It was made champion",
    "It is not made champion": "It was not made champion",
    "It replaces version": "It replaced version",
    "The champion stays version": "The champion stayed version",
}


def leading_metrics(metric: str, known: Collection[str]) -> list[str]:
    """The run's own, and then those that say the most."""
    return [name for name in dict.fromkeys([metric, *_TELLING_METRICS]) if name in known]


def standing(row: Row, winner: Row) -> str:
    if row.status != "finished":
        return row.status.replace("_", " ")
    return "winner" if row.label == winner.label else "tied" if row.tied else "worse"


def full_scores(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.mean is not None and row.status != PARTIAL]


def partial_scores(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.mean is not None and row.status == PARTIAL]


def in_the_past(promotion: str) -> str:
    """A run's decision, for a record that outlives it: the champion may have changed since."""
    for present, past in _TENSES.items():
        promotion = promotion.replace(present, past)
    return promotion
