"""Machine learning on tables, with a verdict that can be trusted."""

from foldwise.api import InputError, Result, RunError, check, explore, predict, promote, run

__all__ = ["InputError", "Result", "RunError", "check", "explore", "predict", "promote", "run"]
