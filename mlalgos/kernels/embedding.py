"""A map of the rows, learned by gradient, in which distance means what it should for the target."""

import numpy as np

from mlalgos.numerics.ranks import NormalScores, squashed

_STEPS_AT = np.array([-1.6, -0.9, -0.3, 0.3, 0.9, 1.6], np.float32)  # in normal scores
_FARTHEST = 5
_MOST_MIXED = 400


class Embedding:
    """Warps each number, stretches each column, then mixes the columns.

    `weights` holds all that is learned, and starts at zero, where rows lie about 1 apart. `warp` and `mix` say how
    freely to warp and mix: they scale the steps and loosen the prior.
    """

    def __init__(self, X: np.ndarray, warp: float, mix: float) -> None:
        self.ranks, self.width = NormalScores(X), X.shape[1]
        self.warped = list(self.ranks.knots) if warp else []
        self.mixed = self.width if mix and self.width <= _MOST_MIXED else 0
        plain = self.prepare(X)[0]
        self.centre, self.unit = plain.mean(axis=0), float(2 * plain.var(axis=0).sum() + 1e-9) ** -0.5
        sizes = [1, self.width, len(self.warped) * (len(_STEPS_AT) + 1), self.mixed**2]
        self._ends = np.cumsum(sizes)[:-1]
        self.weights = np.zeros(sum(sizes), np.float32)
        self.step_sizes = np.repeat([1, 1, 0.5 * warp, 0.4 * mix / self.width**0.5], sizes)
        self.precision = np.repeat([0, 1, 4 / (warp or 1) ** 2, self.width / (mix or 1) ** 2], sizes)

    def prepare(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What does not depend on the weights: columns halfway to their ranks, and the basis that can warp them."""
        ranked, clipped = self.ranks(X), squashed(X, _FARTHEST)
        steps = np.tanh(2 * (ranked[:, self.warped, None] - _STEPS_AT)) / 2
        return (ranked + clipped) / 2, np.concatenate([steps, (ranked - clipped)[:, self.warped, None]], axis=2)

    def __call__(self, plain: np.ndarray, basis: np.ndarray) -> np.ndarray:
        stretched = self._stretched(plain, basis)
        return stretched + stretched @ self._parts()[2] if self.mixed else stretched

    def gradient(self, plain: np.ndarray, basis: np.ndarray, by_point: np.ndarray) -> np.ndarray:
        """A loss's gradient in the weights, from its gradient in the rows' points."""
        (stretches, _, mixing), stretched = self._parts(), self._stretched(plain, basis)
        before = by_point + by_point @ mixing.T if self.mixed else by_point
        by_stretch = (before * stretched).sum(axis=0)
        by_warp = np.einsum("nc,ncs->cs", (before * stretches)[:, self.warped], basis)
        by_mixing = stretched.T @ by_point if self.mixed else []
        return np.concatenate([[by_stretch.sum()], by_stretch, np.ravel(by_warp), np.ravel(by_mixing)])

    def _parts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        overall, each, warps, mixing = np.split(self.weights, self._ends)
        stretches = self.unit * np.exp(overall + each)
        return stretches, warps.reshape(-1, len(_STEPS_AT) + 1), mixing.reshape(self.mixed, self.mixed)

    def _stretched(self, plain: np.ndarray, basis: np.ndarray) -> np.ndarray:
        stretches, warps, _ = self._parts()
        centred = plain - self.centre
        centred[:, self.warped] += np.einsum("ncs,cs->nc", basis, warps)
        return centred * stretches
