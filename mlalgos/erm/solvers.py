"""Solvers. Each sees only an `Objective`, so it serves every loss and penalty that it can work with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from mlalgos.erm.losses import Array
from mlalgos.erm.objective import Objective, soft_threshold


@dataclass(frozen=True)
class Solver:
    solve: Callable[[Objective, int, float, np.random.RandomState], Array]
    needs_smooth_loss: bool = False
    takes_l1: bool = True


def _gradient_descent(f: Objective, steps: int, tol: float, random: np.random.RandomState) -> Array:
    """Proximal steps, whose length is found by backtracking.

    At a corner of the loss no step may descend, so there a shrinking step is forced, and the best point is kept.
    """
    W = best = f.start()
    step = 1.0
    for count in range(1, steps + 1):
        value, gradient = f.smooth(W)
        shortest = 1e-12 if f.loss.curvature else 0.1 / count**0.5
        while True:
            move = f.shrink(W - step * gradient, step) - W
            if step <= shortest or f.smooth(W + move)[0] <= value + (gradient * move).sum() + (move**2).sum() / (
                2 * step
            ):
                break
            step /= 2
        W, step = W + move, step * 2
        settled = f.settled(W, tol)
        best = W if f.curve[-1] <= min(f.curve) else best
        if settled:
            break
    return best


def _second_order(method: str) -> Callable[[Objective, int, float, np.random.RandomState], Array]:
    def solve(f: Objective, steps: int, tol: float, random: np.random.RandomState) -> Array:
        shape = f.start().shape

        def value(w: Array) -> tuple[float, Array]:
            level, gradient = f.smooth(w.reshape(shape))
            return level, gradient.ravel()

        def times(w: Array, v: Array) -> Array:
            return f.hessian_times(w.reshape(shape), v.reshape(shape)).ravel()

        def hessian(w: Array) -> Array:
            return np.array([times(w, unit) + 1e-10 * unit for unit in np.eye(len(w))])

        exact = method == "trust-exact"
        return minimize(
            value,
            f.start().ravel(),
            jac=True,
            method=method,
            callback=lambda w: f.record(w.reshape(shape)),
            tol=tol**0.5 / 100,
            options={"maxiter": steps},
            **({"hess": hessian} if exact else {"hessp": times}),
        ).x.reshape(shape)

    return solve


def _quasi_newton(f: Objective, steps: int, tol: float, random: np.random.RandomState) -> Array:
    """L-BFGS-B. Under an L1 penalty W is the difference of two non-negative parts, which makes the penalty linear."""
    signs = np.array([1.0, -1.0] if f.l1.any() else [1.0])[:, None, None]
    shape = (len(signs), *f.start().shape)

    def joined(w: Array) -> Array:
        return (signs * w.reshape(shape)).sum(axis=0)

    def value(w: Array) -> tuple[float, Array]:
        level, gradient = f.smooth(joined(w))
        return level + (f.l1 * w.reshape(shape)).sum(), (signs * gradient + f.l1).ravel()

    start = np.zeros(shape).ravel()
    bounds = [(0, None)] * len(start) if f.l1.any() else None
    options = {"maxiter": steps, "ftol": tol / 100, "gtol": tol}
    found = minimize(
        value,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=lambda w: f.record(joined(w)),
        options=options,
    )
    return joined(found.x)


def _stochastic(f: Objective, steps: int, tol: float, random: np.random.RandomState) -> Array:
    """Mini-batches with SVRG's variance reduction (Johnson and Zhang 2013); an epoch that does harm is undone."""
    W, rows = f.start(), len(f.X)
    step = 1 / (f.loss.bound * (f.X**2).sum(axis=1).mean() + f.l2.max())
    f.record(W)
    for _ in range(steps):
        anchor, full = W, f.smooth(W)[1]
        for batch in np.array_split(random.permutation(rows), int(np.clip(rows // 8, 1, 64))):
            W = f.shrink(W - step * (f.smooth(W, batch)[1] - f.smooth(anchor, batch)[1] + full), step)
        if not f.record(W) <= f.curve[-2]:
            W, step = anchor, step / 2
        f.curve.pop()
        if f.settled(W, tol) and (W is not anchor or step < 1e-8):
            break
    return W


def _coordinate_descent(f: Objective, steps: int, tol: float, random: np.random.RandomState) -> Array:
    """One column at a time, by the step that the loss's greatest curvature makes safe."""
    W, columns = f.start(), np.ascontiguousarray(f.X.T)
    scores, curvature = f.X @ W, f.loss.bound * (columns**2 @ f.weights) / len(f.X) + 1e-12
    for _ in range(steps):
        for j, column in enumerate(columns):
            slope = (column * f.weights) @ f.loss.evaluate(scores, f.T, f.epsilon)[1] / len(f.X)
            new = soft_threshold(curvature[j] * W[j] - slope, f.l1[j]) / (curvature[j] + f.l2[j])
            scores += np.outer(column, new - W[j])
            W[j] = new
        if f.settled(W, tol):
            break
    return W


SOLVERS = {
    "quasi_newton": Solver(_quasi_newton),
    "gradient_descent": Solver(_gradient_descent),
    "newton": Solver(_second_order("trust-exact"), needs_smooth_loss=True, takes_l1=False),
    "newton_cg": Solver(_second_order("Newton-CG"), needs_smooth_loss=True, takes_l1=False),
    "sgd": Solver(_stochastic),
    "coordinate_descent": Solver(_coordinate_descent, needs_smooth_loss=True),
}
