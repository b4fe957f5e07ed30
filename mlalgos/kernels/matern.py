"""The kernel of the Gaussian processes, and the gradients that learn its distance."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

LEAST_NOISE = 5e-4  # float32 cannot factor a kernel with less
_GRID = 2.0**18  # steps to a unit of distance
_TILE_ROWS, _TILE_COLUMNS = 128, 512  # a tile stays in the processor's cache


def _paired(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices whose product is the squared distances."""
    left = np.column_stack([-2 * A, np.einsum("ij,ij->i", A, A), np.ones(len(A), A.dtype)])
    return left, np.column_stack([B, np.ones(len(B), B.dtype), np.einsum("ij,ij->i", B, B)]).T


def _roots(squares: np.ndarray) -> np.ndarray:
    """Rounding can leave a square just below 0."""
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return _roots(np.matmul(*_paired(A, B)))


def _from_squares(squares: np.ndarray) -> np.ndarray:
    apart = _roots(squares)
    decay = np.negative(apart)
    apart += 1
    apart *= np.exp(decay, out=decay)
    return apart


def _tiles(A: np.ndarray, B: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """The squared distances, with their rows of A and of B."""
    left, right = _paired(A, B)
    for columns in (slice(start, start + _TILE_COLUMNS) for start in range(0, len(B), _TILE_COLUMNS)):
        for rows in (slice(start, start + _TILE_ROWS) for start in range(0, len(A), _TILE_ROWS)):
            yield rows, columns, left[rows] @ right[:, columns]


def matern(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The Matérn kernel of smoothness 3/2."""
    kernel = np.empty((len(A), len(B)), A.dtype)
    for rows, columns, squares in _tiles(A, B):
        kernel[rows, columns] = _from_squares(squares)
    return kernel


def matern_times(A: np.ndarray, B: np.ndarray, duals: np.ndarray) -> np.ndarray:
    """The kernel times the duals, without ever holding the kernel.

    Between points on a grid, float64 gives the squared distances exactly, in whatever order BLAS sums a batch. So the
    rest can be float32, which is several times faster, and a row still has one answer.
    """
    A, B = (np.rint(points * _GRID, dtype=float) / _GRID for points in (A, B))
    sums, duals = np.zeros((len(A), duals.shape[1])), duals.astype(float)
    for rows, columns, squares in _tiles(A, B):
        sums[rows] += _from_squares(squares.astype(np.float32)).astype(float) @ duals[columns]
    return sums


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
