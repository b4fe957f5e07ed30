"""The candidates with and without a method that the verdict speaks of, on the rows that both have."""

from dataclasses import dataclass

from schemas.results import Effect
from tasks.evaluation.leaderboard import Leaderboard
from tasks.metrics.definitions import all_scores, defined
from tasks.metrics.out_of_fold import OutOfFold

_A_METHOD = 3  # the verdict names a method's strongest pair, and two more that it helped


@dataclass(frozen=True)
class Pair:
    effect: Effect
    key: str  # tells it from the run's other pairs, in the names of metrics and files
    sides: dict[str, OutOfFold]  # by label: without the method, and then with it
    metrics: dict[str, dict[str, float]]  # likewise

    @property
    def predictions(self) -> OutOfFold:
        return self.sides[self.effect.model]


def _metrics(sides: dict[str, OutOfFold]) -> dict[str, dict[str, float]]:
    """The folds' means. One that either side lacks, as precision in a fold with no alarm, is pooled for both."""
    means = {label: own.every_metric() for label, own in sides.items()}
    shared = set.intersection(*map(set, means.values()))
    return {
        label: defined(all_scores(own.scorer.task, own)) | {name: means[label][name] for name in shared}
        for label, own in sides.items()
    }


def spoken_pairs(leaderboard: Leaderboard) -> list[Pair]:
    scored = {entry.row.label: entry.predictions for entry in leaderboard.entries if entry.predictions}
    pairs = []
    for method in dict.fromkeys(effect.method for effect in leaderboard.effects):
        first, *weaker = (effect for effect in leaderboard.effects if effect.method == method)
        helped = [effect for effect in weaker if effect.interval[0] > 0 >= first.interval[0]]
        for place, effect in enumerate([first, *helped][:_A_METHOD], 1):
            labels = effect.model, effect.candidate
            folds = tuple(fold for fold in scored[effect.model].folds if fold in scored[effect.candidate].folds)
            sides = {label: scored[label].on(folds) for label in labels}
            key = method.replace(" + ", "_") + (f"_{place}" if place > 1 else "")
            pairs.append(Pair(effect, key, sides, _metrics(sides)))
    return pairs
