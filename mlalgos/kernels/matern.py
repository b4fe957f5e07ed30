"""The kernel of the Gaussian processes, and the gradients that learn its distance."""

import numpy as np
from scipy.linalg import lapack

LEAST_NOISE = 5e-4  # float32 cannot factor a kernel with less
_BLOCK_CELLS = 100_000  # stays in the processor's cache


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    squares = A @ (-2 * B.T)
    squares += (A * A).sum(axis=1)[:, None]
    squares += (B * B).sum(axis=1)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def matern(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The Matérn kernel of smoothness 3/2."""
    kernel, step = np.empty((len(A), len(B)), A.dtype), _BLOCK_CELLS // len(B) + 16
    for start in range(0, len(A), step):
        apart = distances(A[start : start + step], B)
        np.multiply(np.exp(-apart), 1 + apart, out=kernel[start : start + step])
    return kernel


def factor(kernel: np.ndarray, noise: float) -> np.ndarray:
    """The lower Cholesky factor, with more noise where rounding has left near-equal rows inconsistent."""
    for extra in (0, 1e-2, 1, 100):
        np.fill_diagonal(kernel, 1 + noise + extra)
        lower, failed = lapack.spotrf(kernel.T, lower=True)
        if not failed:
            return lower
    raise np.linalg.LinAlgError("the kernel cannot be factored")


def gradients(points: np.ndarray, Y: np.ndarray, noise: float, objective: str) -> tuple[np.ndarray, float, float]:
    """The objective's gradient in the points and in the noise; and the variance of the signal."""
    apart = distances(points, points)
    decay = np.exp(-apart)
    inverse = lapack.spotri(factor((1 + apart) * decay, noise), lower=True, overwrite_c=True)[0]
    inverse = inverse + np.tril(inverse, -1).T
    duals, diagonal = inverse @ Y, inverse.diagonal()[:, None]
    variance = float((duals * Y).mean()) + 1e-12
    if objective == "evidence":
        by_kernel = inverse - duals @ (duals.T / (variance * Y.shape[1]))
    else:
        # Each row's error when left out has a closed form (Rasmussen and Williams 2006, section 5.4.2).
        errors = duals / diagonal
        squares, pulled = (errors**2).sum(axis=1), inverse @ (errors / diagonal) @ duals.T
        by_kernel = (2 * (inverse * (squares / diagonal[:, 0])) @ inverse - pulled - pulled.T) / (squares.mean() + 1e-9)
    pulls = by_kernel * decay
    return pulls @ points - pulls.sum(axis=1)[:, None] * points, float(np.trace(by_kernel)) / 2, variance
