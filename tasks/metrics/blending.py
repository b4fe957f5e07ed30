"""Greedy blending (Caruana et al. 2004) on calibrated out-of-fold predictions."""

import numpy as np

from tasks.metrics.out_of_fold import OutOfFold

_STEPS = 20
MOST_MEMBERS = 7  # more gain next to nothing, and each one slows every prediction
_CELLS = 400_000
_SPREAD = 60  # rows' worth of error, charged for the sum of the squared weights
_FOR_TIME = 0.002  # half the scoring time is worth 0.14% more squared error
_READING = 5  # microseconds for a row, whatever the members


class Blender:
    """Weights are fitted to squared error (the Brier score), which on few rows is steadier than a rank or a count.

    It needs only the products of the members' errors, so a step costs nothing for each row.
    """

    def __init__(self, members: list[OutOfFold], prices: list[float] | None = None) -> None:
        """The `prices` of the members that get a weight may add up to 1."""
        self._prices = np.zeros(len(members)) if prices is None else np.array(prices)
        self._allowed = np.ones(len(members), bool)
        self.members, first = members, members[0]
        rows = np.arange(0, len(first.y), first.raw.size // _CELLS + 1)
        truth = np.eye(first.raw.shape[1])[first.y[rows]] if first.raw.ndim == 2 else first.y[rows]
        errors, sections = np.array([member.values[rows] - truth for member in members]), first.sections[rows]
        if first.weights is not None:
            errors = np.einsum("mr...,r->mr...", errors, np.sqrt(first.weights[rows]))
        parts = {section: errors[:, sections == section].reshape(len(members), -1) for section in np.unique(sections)}
        self._rows = first.distinct_rows
        self._products = {section: part @ part.T for section, part in parts.items()}

    def leave_out_slow(self, costs: list[float]) -> None:
        """Those that do not pay for their time, the slowest first. `costs` are estimated microseconds for a row."""
        cost, products, best, least = np.array(costs), self._charged(None), self._allowed, np.inf
        while self._allowed.any():
            weights = self.weights()
            taken = _READING + cost[weights > 0].sum()
            if (loss := weights @ products @ weights * taken**_FOR_TIME) < least:
                best, least = self._allowed, loss
            self._allowed = self._allowed & (cost < cost[weights > 0].max())
        self._allowed = best

    def _charged(self, without: int | None) -> np.ndarray:
        """On few rows, much of one member's lead over another is luck, so near equals share the weight."""
        products = np.sum(list(self._products.values()), axis=0) - self._products.get(without, 0)
        return products + np.eye(len(products)) * products.diagonal().min() * _SPREAD / self._rows

    def weights(self, without: int | None = None) -> np.ndarray:
        products = self._charged(without)
        counts = np.zeros(len(products))
        for _ in range(_STEPS):
            losses = 2 * counts @ products + products.diagonal()
            room = (np.count_nonzero(counts) < MOST_MEMBERS) & (self._prices <= 1 - self._prices[counts > 0].sum())
            counts[np.where((counts > 0) | (room & self._allowed), losses, np.inf).argmin()] += 1
        return counts / _STEPS

    def error(self) -> float:
        """The blend's sum of squared errors, each section of rows under weights that were fitted without it."""
        by_section = ((self.weights(section), products) for section, products in self._products.items())
        return float(sum(weights @ products @ weights for weights, products in by_section))

    def crossed(self) -> OutOfFold:
        """The blend's predictions, each section of rows under weights that were fitted without it."""
        first = self.members[0]
        raw, sections = np.zeros_like(first.values), first.sections
        for section in np.unique(sections):
            inside = np.flatnonzero(sections == section)
            for weight, member in zip(self.weights(section), self.members, strict=True):
                if weight:
                    raw[inside] += weight * member.values[inside]
        return OutOfFold(first.scorer, first.folds, raw)
