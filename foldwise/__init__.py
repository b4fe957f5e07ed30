"""Machine learning on tables, with a verdict that can be trusted."""

from typing import TYPE_CHECKING, Any

from foldwise.api import InputError, RunError, check, explore, predict, promote, run
from foldwise.model import Model, load
from foldwise.monitoring import export, history, outcomes, prune
from foldwise.results import Result, RunResult

if TYPE_CHECKING:
    from foldwise.estimators import Classifier, Regressor

__all__ = [
    "Classifier",
    "InputError",
    "Model",
    "Regressor",
    "Result",
    "RunResult",
    "RunError",
    "check",
    "explore",
    "export",
    "history",
    "outcomes",
    "prune",
    "load",
    "predict",
    "promote",
    "run",
]


def __getattr__(name: str) -> Any:
    # Lazily, since importing scikit-learn takes longer than most commands.
    if name not in ("Classifier", "Regressor"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from foldwise import estimators

    return getattr(estimators, name)
