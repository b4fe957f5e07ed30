"""Intervals, ties and the winner's curse, from one paired bootstrap of rows or groups."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schemas.results import Interval
from tasks.metrics.definitions import Metric, Predictions, Tally
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.metrics.skill import skill_measure

_ROUNDS = 400
_BLOCKS = 2_000
# Folds share training rows, so the gap between two candidates varies more than resampling the rows shows. This factor
# keeps noise from making a winner; benchmarks/coverage_of_intervals.py checks it.
_FOLD_WIDENING = 1.25
_LEAN = 2  # standard errors for each unit of the resamples' skewness; the same benchmark checks it


class Bootstrap:
    def __init__(self, units: np.ndarray, seed: int) -> None:
        random = np.random.default_rng(seed)
        codes, seen = pd.factorize(units)
        # Sums over random blocks of units resample like the units themselves, at a fixed cost.
        self._blocks = random.permutation(len(seen))[codes] % _BLOCKS
        count = min(len(seen), _BLOCKS)
        draws = random.multinomial(count, np.full(count, 1 / count), _ROUNDS).T
        self._weights = np.column_stack([np.ones(count), draws, draws == 0]).astype(float)

    def totals(self, tally: Tally, rows: Any = slice(None), out_of_bag: bool = False) -> np.ndarray:
        blocks = np.broadcast_to(self._blocks[rows], tally.slots.shape).ravel()
        amounts = np.broadcast_to(tally.amounts, tally.slots.shape).ravel()
        sums = sparse.csr_array(
            (amounts, (tally.slots.ravel(), blocks)), (int(np.prod(tally.shape)), len(self._weights))
        )
        resamples = self._weights[:, : None if out_of_bag else _ROUNDS + 1]
        if tally.score:
            return np.array([[tally.score(sums @ resample) for resample in resamples.T]])
        return (sums @ resamples).reshape(*tally.shape, -1)

    def shifts(self, metric: Metric, predictions: Predictions, rows: np.ndarray) -> np.ndarray:
        """How the score of predictions on these rows moves in each resample."""
        values = metric.of(self.totals(metric.tally(predictions, slice(None), True), rows))
        return np.nan_to_num(values[1:] - values[0])

    def intervals(
        self, metrics: list[Metric], predictions: Predictions, scores: dict[str, float]
    ) -> dict[str, Interval]:
        """95% intervals for scores on rows that no fit has seen."""
        totals = {tally: self.totals(tally(predictions, slice(None), True)) for tally in {m.tally for m in metrics}}
        found = {}
        for metric in metrics:
            values = metric.of(totals[metric.tally])
            found[metric.name] = _interval(metric, scores[metric.name], values[1:] - values[0], predictions)
        return found


def _interval(metric: Metric, score: float, shifts: np.ndarray, predictions: Predictions) -> Interval:
    shifts = shifts[np.isfinite(shifts)] if np.isfinite(shifts).any() else np.zeros(1)
    low, high = np.quantile(shifts, [0.025, 0.975])
    if spread := shifts.std():
        # A score that rests on a few bad rows is mostly drawn with too few of them, so its long side reaches further.
        lean = _LEAN * spread * np.mean(((shifts - shifts.mean()) / spread) ** 3)
        low, high = low + min(lean, 0), high + max(lean, 0)
    if predictions.y.dtype.kind == "i" and score in metric.bounds:
        # Every resample of all or none is the same; the rule of three says what could still be missed.
        high = 3 / max(3, metric.trials(predictions))
        low = -high
    return float(max(metric.bounds[0], score + min(low, 0))), float(min(metric.bounds[1], score + max(high, 0)))


def _luck(leads: np.ndarray) -> np.ndarray:
    """From candidates x resamples: the lead that each could owe to being the luckiest of them all."""
    spreads = leads.std(axis=1) + 1e-12
    critical = np.quantile(((leads - leads.mean(axis=1, keepdims=True)) / spreads[:, None]).max(axis=0), 0.95)
    return _FOLD_WIDENING * max(critical, 1.96) * spreads


class Comparison:
    """Candidates under the same resamples of their out-of-fold rows."""

    def __init__(self, scorer: OutOfFoldScorer) -> None:
        self._metric, self._task = scorer.metric, scorer.task
        self._bootstrap = Bootstrap(scorer.rows.units, scorer.seed)
        self._known: dict[OutOfFold, np.ndarray] = {}

    def _shifts(self, candidate: OutOfFold) -> np.ndarray:
        """How the merit moves in each resample (the first row), and on the rows that it left out (the second)."""
        if candidate not in self._known:
            tally = self._metric.tally(candidate, slice(None), True)
            values = self._metric.sign * self._metric.of(self._bootstrap.totals(tally, candidate.rows, out_of_bag=True))
            self._known[candidate] = np.nan_to_num(values[1:] - values[0]).reshape(2, -1)
        return self._known[candidate]

    def interval(self, candidate: OutOfFold) -> Interval | None:
        if candidate.mean is None:
            return None
        shifts = self._metric.sign * self._shifts(candidate)[0]
        return _interval(self._metric, candidate.mean, shifts, candidate)

    def gain(self, candidate: OutOfFold, over: OutOfFold) -> tuple[float, Interval]:
        gain = candidate.merit - over.merit
        low, high = np.quantile(_FOLD_WIDENING * (self._shifts(candidate)[0] - self._shifts(over)[0]), [0.025, 0.975])
        return gain, (gain + float(low), gain + float(high))

    def tied(self, candidate: OutOfFold, winner: OutOfFold, rivals: list[OutOfFold]) -> bool:
        """Whether the winner's lead is within what the luckiest rival would gain by chance (Hsu's method).

        All must be on the same folds.
        """
        if candidate.mean is None:
            return False
        leads = np.array([self._shifts(rival)[0] for rival in (winner, *rivals)]) - self._shifts(candidate)[0]
        return bool(winner.merit - candidate.merit <= _luck(leads)[0])

    def skilled(self, candidates: list[OutOfFold]) -> list[OutOfFold]:
        """Those that clearly do better than guessing; all of them, where the run's metric can tell that by itself."""
        if (skill := skill_measure(self._metric, self._task, candidates[0].y)) is None:
            return candidates
        measure, chance = skill
        margins = _luck(np.array([self._bootstrap.shifts(measure, one, one.rows) for one in candidates]))
        return [one for one, margin in zip(candidates, margins, strict=True) if measure.score(one) - chance > margin]

    def corrected(self, winner: OutOfFold, rivals: list[OutOfFold]) -> float:
        """Choose in each resample and score on the rows left out (Tsamardinos et al. 2018)."""
        field = [candidate for candidate in (winner, *rivals) if candidate.mean is not None]
        shifts = np.array([self._shifts(candidate) for candidate in field])
        merits = np.array([candidate.merit for candidate in field])[:, None]
        chosen = (merits + _FOLD_WIDENING * shifts[:, 0]).argmax(axis=0)
        unseen = merits + shifts[:, 1] - shifts[:, 1].mean(axis=1, keepdims=True)
        return self._metric.sign * float(min(winner.merit, unseen[chosen, np.arange(len(chosen))].mean()))
