"""Rows that are nearly the same, such as several readings of one customer.

Among rows that lie close by nature, a wider radius always takes in more pairs. Near-copies show as a gap: a radius
that holds many pairs, with hardly any more just beyond it. One block of neighbouring rows is searched for that gap, so
a table without one costs little at any size.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tasks.validation.repeats import components, target_distance

_MOST_COLUMNS = 32
_PROBED_ROWS, _BLOCK_ROWS = 1_000, 256
_ROUNDS = 3  # of cutting the table into blocks: a pair that one round parts, another keeps
_STEP = 4  # places in _RADII, over which a radius grows by half
_RADII = 0.6 * 1.5 ** (np.arange(-62, 1) / _STEP)  # as shares of the usual distance between two rows
_LEAST_SHARE = 0.05  # of the rows; fewer near-copies can hardly move a score
_MOST_COPIES = 100  # a larger cluster is a kind of row, which will come again
_NOISY_COLUMNS = 2
_CLOSE = 0.12  # standard deviations


def near_copies(frame: pd.DataFrame, names: list[str], rows: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """A number for each of `rows`, which near-copies share; or None if there are none. Pass no exact copies."""
    sample = frame.iloc[rows[:: len(rows) // 500 + 1]]
    variety = {name: count for name in names if (count := sample[name].nunique()) > 1}
    names = sorted(variety, key=lambda name: -variety[name])[:_MOST_COLUMNS]
    if len(rows) < 50 or len(names) < 2:
        return None
    random = np.random.default_rng(0)
    columns = [_numbers(frame[name], random) for name in names]
    scales = np.array([_scale(column[rows[:: len(rows) // 2_000 + 1]]) for column in columns]).T
    probed = next(_blocks(columns, rows, _PROBED_ROWS, random))
    points = _points(columns, scales, probed)
    kept = np.ones(len(names), bool)
    if (radius := _gap(points, random)) is None:
        kept = _steady_columns(points)
        if not 0.6 <= kept.mean() < 1 or (radius := _gap(points[:, kept], random)) is None:
            return None
    first, second = _pairs(points[:, kept], radius)
    # Small differences in several columns are noise on a copy. Rows that are equal but for a column or two may just be
    # of one kind, such as one job: they are copies only if they share several measurements, and nearly their target.
    noisy = (points[first] != points[second])[:, kept].sum(axis=1).mean() >= _NOISY_COLUMNS
    measured = np.array([frame[name].dtype.kind == "f" and variety[name] > 20 for name in names])
    if not noisy and measured[kept].sum() < 3:
        return None
    columns, scales = [columns[index] for index in np.flatnonzero(kept)], scales[:, kept]
    links = [
        block[_pairs(_points(columns, scales, block), radius)]
        for _ in range(_ROUNDS)
        for block in _blocks(columns, rows, _BLOCK_ROWS, random)
    ]
    first, second = np.hstack(links)
    # Rows whose targets are unrelated give nothing away about each other.
    apart, usual = target_distance(y[first], y[second]), target_distance(y[first], random.permutation(y[second]))
    if apart.sum() >= (0.75 if noisy else 0.25) * usual.sum():
        return None
    clusters = components(first, second, len(frame))[rows]
    sizes = np.bincount(clusters)[clusters]
    copied = (sizes > 1) & (sizes <= np.clip(len(rows) / 30, 5, _MOST_COPIES))
    return np.where(copied, clusters, -1 - rows) if copied.mean() >= _LEAST_SHARE else None


def _numbers(cells: pd.Series, random: np.random.Generator) -> np.ndarray:
    """Levels and texts get evenly spaced places, in random order."""
    if cells.dtype.kind == "f":
        return cells.to_numpy()
    if cells.dtype.kind == "M":
        return (cells - cells.min()).dt.total_seconds().to_numpy()
    codes = cells.cat.codes.to_numpy() if isinstance(cells.dtype, pd.CategoricalDtype) else pd.factorize(cells)[0]
    return random.permutation(int(codes.max()) + 2).astype(np.float32)[codes]


def _scale(values: np.ndarray) -> tuple[float, float]:
    """The centre and the spread. A few outliers must not squeeze the other rows together."""
    known = np.clip(values[np.isfinite(values)], -1e30, 1e30, dtype=float)
    if not len(known):
        return 0, 1
    low, centre, high = np.quantile(known, [0.02, 0.5, 0.98])
    return centre, (np.clip(known, low, high) if low < high else known).std() or 1


def _points(columns: list[np.ndarray], scales: np.ndarray, rows: np.ndarray) -> np.ndarray:
    centre, spread = scales
    values = np.clip(
        np.array([column[rows] for column in columns], float).T, centre - 1e3 * spread, centre + 1e3 * spread
    )
    return np.where(np.isnan(values), 0, (values - centre) / spread)


def _blocks(
    columns: list[np.ndarray], rows: np.ndarray, most: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Neighbouring rows, found by cutting near the middle of one column after another."""
    waiting = [rows]
    while waiting:
        if len(block := waiting.pop()) <= most:
            yield block
            continue
        lower = np.arange(len(block)) < len(block) / 2  # for rows that no column parts
        for index in random.permutation(len(columns)):
            values = columns[index][block]
            marks = np.sort(values[:: len(block) // 100])
            if 0.1 < (below := values <= marks[int(len(marks) * random.uniform(0.35, 0.65))]).mean() < 0.9:
                lower = below
                break
        # The larger side comes first, so that the first block is of a good size.
        waiting += sorted([block[lower], block[~lower]], key=len)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    """Between every two rows; infinite from a row to itself."""
    lengths = (points**2).sum(axis=1)
    squares = points @ (-2 * points.T)
    squares += lengths
    squares += lengths[:, None]
    np.fill_diagonal(squares, np.inf)
    return squares


def _pairs(points: np.ndarray, radius: float) -> np.ndarray:
    """Two rows of positions: each row that has others within the radius, with the first and the last of them."""
    close = _squared_distances(points) <= radius**2
    rows = np.flatnonzero(close.any(axis=1))
    others = [close[rows].argmax(axis=1), len(points) - 1 - close[rows, ::-1].argmax(axis=1)]
    return np.array([np.tile(rows, 2), np.concatenate(others)])


def _pair_counts(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    squares = _squared_distances(points)
    return np.searchsorted(np.sort(squares[squares <= radii[-1] ** 2]), radii**2, "right") / 2


def _gap(points: np.ndarray, random: np.random.Generator) -> float | None:
    """The radius that holds the near-copies, if one stands out."""
    radii = _RADII * np.sqrt(2 * points.shape[1])
    counts = _pair_counts(points, radii)
    within, beyond = counts[:-_STEP], counts[_STEP:] - counts[:-_STEP]
    # Even rows along a line gain half as many pairs again. The gain must be small, and short of that beyond doubt.
    clear = (beyond < within / 4) & (beyond < within / 2 - 2.5 * np.sqrt(within))
    # Looser copies leave no empty ring. Their pairs level off all the same, and multiply again where strangers begin.
    slopes = np.log(np.maximum(counts[2:], 1) / np.maximum(counts[:-2], 1)) / np.log(radii[2] / radii[0])
    near, far = slopes[: len(within)], np.append(slopes[_STEP + 1 :], np.zeros(3))
    loose = (within > len(points) / 4) & (near < 1.5) & (far > 2 * near + 1)
    if not (clear | loose).any():
        return None
    # Columns of few values make gaps too, but those remain when each column is shuffled.
    real = _pair_counts(random.permuted(points, axis=0), radii)[:-_STEP] < within / 5
    if (clear & real).any():
        return float(radii[np.where(clear & real, within - 4 * beyond, -1).argmax()])
    if not (loose & real).any():
        return None
    # Customers on one tariff level off too. So loose copies must be the rule: most rows, with noise in most columns.
    radius = float(radii[np.where(loose & real, near, np.inf).argmin()])
    first, second = _pairs(points, radius)
    return (
        radius if len(np.unique(first)) > 0.6 * len(points) and (points[first] != points[second]).mean() > 0.6 else None
    )


def _steady_columns(points: np.ndarray) -> np.ndarray:
    """The columns in which nearest neighbours agree, where a few others, such as a visit's date, do not."""
    nearest = _squared_distances(points).argmin(axis=1)
    return np.quantile(np.abs(points - points[nearest]), 0.6, axis=0) < _CLOSE
