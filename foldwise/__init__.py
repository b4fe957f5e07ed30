"""Machine learning on tables, with a verdict that can be trusted."""

from foldwise.api import InputError, Result, RunError, check, explore, predict, promote, run
from foldwise.model import Model, load
from foldwise.monitoring import export, history, outcomes, prune

__all__ = [
    "InputError",
    "Model",
    "Result",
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
