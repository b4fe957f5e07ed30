"""How many models each member of the winner averages, and how long they take to score."""

from collections.abc import Mapping
from math import ceil, inf

from schemas.settings import Settings
from tasks.training.fold_fitter import FoldFitter
from tasks.training.trials import Trial, TrialResult

_MOST_AVERAGED = 15
_FULL_WEIGHT = 0.5
MODELS_SHARE = 0.7  # of --max-predict-ms; the rest is for reading the rows


def averaged_folds(fitter: FoldFitter, settings: Settings) -> int:
    """All of them, where together they saw every row and they are few; otherwise none, and the winner is refitted."""
    together = settings.split == "kfold" and fitter.rows.time is None
    return len(fitter.folds) if together and not settings.exhaustive and len(fitter.folds) <= _MOST_AVERAGED else 0


def allowed_ms(settings: Settings) -> float:
    """What the models together may take for 1,000 rows."""
    return MODELS_SHARE * (settings.max_predict_ms or inf)


def bag_counts(members: Mapping[Trial, float], most: int, most_ms: float) -> dict[Trial, int]:
    return _within(most_ms, {trial: _share(trial, weight, most) for trial, weight in members.items()}, members)


def model_counts(members: Mapping[TrialResult, float], folds: int, most_ms: float) -> dict[TrialResult, int]:
    """Of each member's bags; or, where it has none, of that many fold models."""
    return _within(most_ms, {t: len(t.bags) or _share(t, weight, folds) for t, weight in members.items()}, members)


def _share(trial: Trial | TrialResult, weight: float, available: int) -> int:
    """A member's noise enters a blend by the square of its weight, so a light one needs few."""
    return max(1, ceil(available * min(1, weight / _FULL_WEIGHT) - 1e-9)) if trial.candidate.method.averaged else 1


def _within[AnyTrial: (Trial, TrialResult)](
    most_ms: float, counts: dict[AnyTrial, int], weights: Mapping[AnyTrial, float]
) -> dict[AnyTrial, int]:
    while scoring_ms(counts) > most_ms and (spare := [trial for trial in counts if counts[trial] > 1]):
        # The one whose last model takes away the least noise for its time.
        counts[min(spare, key=lambda t: weights[t] ** 2 / counts[t] / (counts[t] - 1) / t.fits[0].scoring_ms)] -= 1
    return counts


def scoring_ms[AnyTrial: (Trial, TrialResult)](counts: Mapping[AnyTrial, int]) -> float:
    """For 1,000 rows, on one core."""
    return sum(count * trial.fits[0].scoring_ms for trial, count in counts.items() if 0 in trial.fits)
