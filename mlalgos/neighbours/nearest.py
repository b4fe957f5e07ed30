"""Each row's nearest rows, by brute force in float32. scikit-learn's widens to float64, and takes far longer."""

import numpy as np

_ROWS = 128
_GROUP = 16


def nearest(A: np.ndarray, B: np.ndarray, count: int) -> np.ndarray:
    """For each row of A, the places of that many rows of B, the nearest first, as far as float32 can tell."""
    groups = max(count, -(-len(B) // _GROUP))
    centre = np.median(B[:: len(B) // 200 + 1], axis=0)  # or a column far from zero would drown the others
    # The product is the squared distances, less what is the same for all of B. The padding is further than any row.
    right = np.zeros((_GROUP * groups, B.shape[1] + 1), np.float32)
    right[: len(B), :-1] = B - centre
    right[:, -1] = np.einsum("ij,ij->i", right, right)
    right[len(B) :, -1] = np.finfo(np.float32).max
    # Every block has one shape, so that BLAS rounds a row's sums alike in any batch.
    left, squares = np.ones((_ROWS, right.shape[1]), np.float32), np.empty((_ROWS, len(right)), np.float32)
    found = np.empty((len(A), count), np.intp)
    for start in range(0, len(A), _ROWS):
        size = len(block := A[start : start + _ROWS])
        left[:size, :-1] = -2 * (block - centre)
        found[start : start + size] = _smallest(np.matmul(left, right.T, out=squares)[:size], count)
    return found


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """A row's smallest values lie in as many groups with the smallest minima, which are far quicker to find."""
    minima = values.reshape(len(values), _GROUP, -1).min(axis=1)
    groups = np.argpartition(minima, count - 1)[:, :count, None]
    places = (groups + minima.shape[1] * np.arange(_GROUP)).reshape(len(values), -1)
    order = np.argsort(np.take_along_axis(values, places, axis=1))[:, :count]
    return np.take_along_axis(places, order, axis=1)
