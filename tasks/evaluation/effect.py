"""What a method did, from a pair of candidates on the same folds."""

from schemas.results import Effect
from tasks.metrics.bootstrap import Comparison
from tasks.metrics.out_of_fold import OutOfFold


def measure_effect(
    method: str, candidate: str, model: str, pair: tuple[OutOfFold, OutOfFold], comparison: Comparison
) -> Effect:
    """`pair` holds the predictions of `candidate`, which has the method, and of `model`, which has not."""
    gain, interval = comparison.gain(*pair)
    folds = len(pair[0].folds), len(pair[0].scorer.folds)
    return Effect(method=method, model=model, candidate=candidate, gain=gain, interval=interval, folds=folds)
