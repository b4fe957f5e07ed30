"""The first step of a search under `--time`: do recent rows alone, or weighted, predict later ones better?"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product

from tasks.metrics.bootstrap import Comparison
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.training.budget import Budget, Unit
from tasks.training.candidates import NONE
from tasks.training.race import Race
from tasks.training.recency import Recency
from tasks.training.screening import Screening
from tasks.training.trials import Trial

_SHARE = 0.1  # of the budget, for the strong model's variants where no change is known


class RecencyChoice:
    """The quickest and the strongest of the required models try each recency on the latest folds."""

    def __init__(
        self,
        race: Race,
        budget: Budget,
        scorer: OutOfFoldScorer,
        screening: Screening,
        fit: Callable[[Iterable[Unit]], None],
    ) -> None:
        self._race, self._budget, self._scorer, self._screening, self._fit = race, budget, scorer, screening, fit

    def choose(self, required: list[Trial], recencies: list[Recency], changed: bool) -> Recency | None:
        """The recency for the rest of the search. Unless a change is known, it must clearly beat all the rows."""
        plain = [one for one in required if one.sound and one.candidate.resampler == one.candidate.reducer == NONE]
        if not plain or not recencies:
            return None
        quickest = min(plain, key=lambda trial: trial.cost)
        strongest = max(plain, key=lambda trial: (trial.candidate.complexity, trial.cost))
        variants = self._variants(quickest, recencies)
        price = max(strongest.cost * len(self._screening.folds), 1e-9)
        if strongest is not quickest and (room := max(changed, int(_SHARE * self._budget.total / price))):
            promising = [trial.candidate.recency for trial in variants if trial.candidate.recency]
            variants += self._variants(strongest, promising[:room])
        with_all_rows = [trial for trial in (quickest, strongest) if self._screened(trial)]
        if not variants or not with_all_rows:
            return None
        best, rival = (max(trials, key=self._screening.merit) for trials in (variants, with_all_rows))
        ours, theirs = (self._scorer.of(trial, self._screening.folds) for trial in (best, rival))
        gain, (least, _) = Comparison(self._scorer).gain(ours, theirs)
        if (gain if changed else least) > 0:
            return best.candidate.recency
        # Left in the race, they would only add chances to be lucky.
        for trial in variants:
            trial.end("raced_out", "recent rows were not clearly better than all the rows")
        return None

    def _variants(self, trial: Trial, recencies: list[Recency]) -> list[Trial]:
        """Screened, the best first."""
        variants = [self._race.enter(replace(trial.candidate, recency=recency)) for recency in recencies]
        self._fit(product([trial, *variants], self._screening.folds))
        return sorted(filter(self._screened, variants), key=self._screening.merit, reverse=True)

    def _screened(self, trial: Trial) -> bool:
        return trial.sound and trial.fits.keys() >= set(self._screening.folds)
