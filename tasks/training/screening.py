"""How the trials stand after the folds that screen them."""

import numpy as np

from tasks.metrics.blending import Blender
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.training.candidates import BASELINE
from tasks.training.race import Race
from tasks.training.trials import Trial, contenders

_SCREEN_ROWS, _SCREEN_RARE_ROWS = 800, 150


class Screening:
    def __init__(self, race: Race, scorer: OutOfFoldScorer) -> None:
        self._race, self._scorer = race, scorer
        self.folds = _screening_folds(scorer)
        self._weights: dict[Trial, float] = {}

    def merit(self, trial: Trial) -> float:
        return self._scorer.of(trial, self.folds).merit

    def weights(self) -> dict[Trial, float]:
        """The screened trials, the best and then the most useful first, with their weights in a blend."""
        trials = [
            trial
            for trial in self._race.trials.values()
            if trial.sound and trial.candidate != BASELINE and trial.fits.keys() >= set(self.folds)
        ]
        if not trials:
            return {}
        if set(trials) != self._weights.keys():
            scores = contenders({trial: self._scorer.of(trial, self.folds) for trial in trials})
            weights = dict.fromkeys(trials, 0.0) | dict(
                zip(scores, Blender(list(scores.values())).weights(), strict=True)
            )
            best = max(trials, key=self.merit)
            trials.sort(key=lambda trial: (trial is not best, -weights[trial], -self.merit(trial)))
            self._weights = {trial: weights[trial] for trial in trials}
        return self._weights

    def perfect(self) -> bool:
        metric = self._scorer.metric
        return any(metric.sign * self.merit(trial) == metric.bounds[metric.sign > 0] for trial in self.weights())


def _screening_folds(scorer: OutOfFoldScorer) -> tuple[int, ...]:
    """Enough folds to tell a clear loser."""
    y, seen = scorer.rows.y, np.zeros(len(scorer.rows.y), bool)
    for count, fold in enumerate(scorer.folds, 1):
        seen[fold.valid] = True
        rare = y[seen].sum() if scorer.task == "binary" else _SCREEN_RARE_ROWS
        if seen.all() or (seen.sum() >= _SCREEN_ROWS and min(rare, seen.sum() - rare) >= _SCREEN_RARE_ROWS):
            return tuple(range(count))
    return tuple(range(len(scorer.folds)))
