"""What the page's tables of candidates need beyond their rows."""

from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from mlalgos.catalogue import BASELINE_MODEL
from schemas.results import Row
from tasks.evaluation.leaderboard import Leaderboard
from tasks.reporting.standing import PARTIAL, full_scores


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def at(self, value: float) -> float:
        """As a percentage of the width, with room at each end for a dot or a label."""
        return round(8 + 84 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[float]:
        found = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        return [float(tick) for tick in found if 7.9 < self.at(tick) < 92.1]


def interval_axis(rows: list[Row]) -> Axis:
    """Without the baseline, which would squeeze the rest into a corner."""
    full = full_scores(rows)
    bounds = [end for row in [r for r in full if r.model != BASELINE_MODEL] or full for end in row.interval or ()]
    low, high = min(bounds, default=0.0), max(bounds, default=1.0)
    return Axis(low, high) if high - low > 1e-9 * abs(high) else Axis(low - 0.5, high + 0.5)


def winner_on_same_folds(leaderboard: Leaderboard) -> dict[str, float | None]:
    """By the label of each candidate that stopped early."""
    winner = leaderboard.winner.predictions
    assert winner is not None
    partial = {
        e.row.label: e.predictions.folds for e in leaderboard.entries if e.row.status == PARTIAL and e.predictions
    }
    scores = {folds: winner.on(folds).mean for folds in set(partial.values())}
    return {label: scores[folds] for label, folds in partial.items()}
