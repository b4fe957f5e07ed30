"""Hashes by which a row is recognised after columns have come and gone, or its numbers have been rounded anew.

A signature hashes a few columns, with numbers by their place on a coarse grid. It holds no cell of any row.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tasks.validation.repeats import cell_hashes, mix

# The chance that a new row matches some known one: what a signature aims at, and the most at which it is still used.
_CHANCE, _LOOSEST = 0.003, 0.1
_GRIDS = (8, 32, 128, 512)
_SIZES = (6, 12, 24, 48, 96)  # of a wide table's signatures, in columns
_MOST, _FEWEST, _STORED_HASHES = 12, 4, 4_000_000
_SAMPLE = 20_000
_MOST_PROBES = 5_000_000


@dataclass(frozen=True)
class Signature:
    edges: dict[str, list[float] | None]  # by column; None where its cells are hashed as they are
    chance: float

    def hashes(self, frame: pd.DataFrame) -> np.ndarray:
        hashes = np.ones(len(frame), np.uint64)
        for name, edges in self.edges.items():
            hashes = mix(hashes, _codes(frame[name], edges))
        return hashes.astype(np.uint32)

    def probes(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray] | None:
        """Every hash that each row could have had before rounding, with its row. None if they are too many to tell."""
        spans = {name: _span(frame[name], edges) for name, edges in self.edges.items()}
        total = np.prod([count for _, count in spans.values()], axis=0, dtype=float).sum()
        if total * self.chance > _LOOSEST * len(frame) or total > max(_MOST_PROBES, 8 * len(frame)):
            return None
        rows, hashes = np.arange(len(frame)), np.ones(len(frame), np.uint64)
        for first, count in spans.values():
            copies = count[rows]
            offsets = np.arange(copies.sum()) - np.repeat(copies.cumsum() - copies, copies)
            rows = np.repeat(rows, copies)
            hashes = mix(np.repeat(hashes, copies), first[rows] + offsets.astype(np.uint64))
        return hashes.astype(np.uint32), rows


def choose_signatures(frame: pd.DataFrame, units: np.ndarray) -> list[Signature]:
    """Signatures that tell these distinct rows apart. Each leaves out other columns, so that some outlive a change."""
    random, names = np.random.default_rng(0), list(frame.columns)
    rows = random.permutation(len(frame))[:_SAMPLE]
    sample = _Sample(frame.iloc[rows], units[rows], len(frame))
    orders = [names] if len(names) < _MOST else []
    for left_out in random.permutation(len(names))[: _MOST if len(names) > 1 else 0]:
        orders.append([names[place] for place in random.permutation(len(names)) if place != left_out])
    most = int(np.clip(_STORED_HASHES // len(frame), _FEWEST, _MOST))
    found = (sample.signature(order, whole=order is names) for order in orders[:most])
    return sorted((one for one in found if one.chance <= _LOOSEST), key=lambda one: max(one.chance, _CHANCE))


class _Sample:
    def __init__(self, frame: pd.DataFrame, units: np.ndarray, total: int) -> None:
        self._frame, self._units, self._total = frame, units, total
        self._columns: dict[tuple[str, int], tuple[list[float] | None, np.ndarray, float]] = {}

    def signature(self, names: list[str], whole: bool) -> Signature:
        """The coarsest that tells the rows apart, since it stands the most rounding; or else the finest."""
        shorter = [(names[:size], _GRIDS[0]) for size in _SIZES if size < len(names) and not whole]
        for chosen, grid in [*shorter, *((names[: 2 * _SIZES[-1]], grid) for grid in _GRIDS)]:
            columns = {name: self._column(name, grid) for name in chosen}
            hashes = np.ones(len(self._frame), np.uint64)
            for _, codes, _ in columns.values():
                hashes = mix(hashes, codes)
            # Few rows seldom collide, so the columns' own chances set a floor.
            independent = self._total * float(np.prod([agreement for *_, agreement in columns.values()]))
            if (chance := max(independent, self._collisions(hashes))) <= _CHANCE:
                break
        return Signature({name: edges for name, (edges, *_) in columns.items()}, chance)

    def _collisions(self, hashes: np.ndarray) -> float:
        """Between units only: rows of one unit are on one side of every split, so mistaking them does no harm."""
        once = hashes[~pd.Series(mix(hashes, self._units)).duplicated().to_numpy()]
        return float(pd.Series(once).duplicated(keep=False).mean()) * self._total / len(hashes)

    def _column(self, name: str, grid: int) -> tuple[list[float] | None, np.ndarray, float]:
        """Its edges, its codes, and the chance that two rows agree in them."""
        if (name, grid) not in self._columns:
            cells = self._frame[name]
            edges = _edges(cells.to_numpy(), grid) if cells.dtype.kind == "f" else None
            codes = _codes(cells, edges)
            self._columns[name, grid] = edges, codes, ((np.bincount(pd.factorize(codes)[0]) / len(codes)) ** 2).sum()
        return self._columns[name, grid]


def _edges(values: np.ndarray, grid: int) -> list[float]:
    """Halfway between values that occur, so that none sits on an edge."""
    values = values[np.isfinite(values)]
    if len(distinct := np.unique(values)) < 2:
        return []
    halfway = distinct[:-1] / 2 + distinct[1:] / 2
    places = np.searchsorted(halfway, np.quantile(values, np.arange(1, grid) / grid, method="lower"))
    return (halfway if len(distinct) <= grid else halfway[np.unique(places.clip(max=len(halfway) - 1))]).tolist()


def _places(values: np.ndarray, edges: list[float]) -> np.ndarray:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def _codes(cells: pd.Series, edges: list[float] | None) -> np.ndarray:
    return cell_hashes(cells) if edges is None else _places(cells.to_numpy(), edges).astype(np.uint64)


def _span(cells: pd.Series, edges: list[float] | None) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's first possible code, and how many it could be."""
    if edges is None:
        return cell_hashes(cells), np.ones(len(cells), int)
    values = cells.to_numpy()
    finite = np.where(np.isfinite(values), values, 0)
    # Just short of half a step, or a number that was not rounded anew would reach its neighbour's place.
    reach = 0.499 * rounding_steps(finite) + 1e-7 * np.abs(finite)
    first, last = _places(values - reach, edges), _places(values + reach, edges)
    return first.astype(np.uint64), last - first + 1


def rounding_steps(values: np.ndarray) -> np.ndarray:
    """The step to which each number seems rounded, whether the column has fixed decimals or significant digits."""
    with np.errstate(all="ignore"):
        magnitudes = 10.0 ** np.floor(np.log10(np.abs(values)))
    shown = np.flatnonzero(magnitudes > 0)
    shown = shown[:: len(shown) // 2_000 + 1]
    return np.maximum(finest_step(values[shown]), magnitudes * finest_step(values[shown] / magnitudes[shown]))


def finest_step(values: np.ndarray) -> float:
    """The power of ten of which all the numbers are multiples; 0 where they are not rounded."""
    values = values[np.isfinite(values) & (values != 0)]
    for step in 10.0 ** np.arange(3, -10, -1) if len(values) else ():
        with np.errstate(all="ignore"):
            steps = values / step
            # The tolerance admits numbers that passed through float32.
            if (np.abs(steps - steps.round()) <= np.minimum(2e-7 * np.abs(steps), 0.01)).all():
                return float(step)
    return 0.0
