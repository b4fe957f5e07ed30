"""Coordinates: turned so that a tree can cut the map on a slant, and what the nearest training rows were like."""

import re
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import Targets

_MOST_PLACES = 3
_ANGLES = np.radians([30, 60, 120, 150])
_NEIGHBOURS = np.array([3, 10, 40])
_MOST_KEPT, _ROWS_AT_ONCE = 100_000, 10_000
_EARTH_KM = 6_371
_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


def places(source: Featurizer, values: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of columns that are named alike but for latitude and longitude, and that hold degrees."""
    found: tuple[dict[str, int], dict[str, int]] = ({}, {})
    for column, name in enumerate(source.names):
        words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        for seen, spellings, limit in zip(found, (_LATITUDE, _LONGITUDE), (90, 360), strict=True):
            named = column not in source.levels and spellings.intersection(words)
            if named and (np.abs(values[:, column]) <= limit).mean() > 0.5:
                seen[" ".join(word for word in words if word not in spellings)] = column
    return [(column, found[1][rest]) for rest, column in found[0].items() if rest in found[1]][:_MOST_PLACES]


class Coordinates:
    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self._places = places(source, features.values)
        labels = [f"{source.names[latitude]}, {source.names[longitude]}" for latitude, longitude in self._places]
        self.names = [f"{label} (turned {angle:.0f}°)" for label in labels for angle in np.degrees(_ANGLES)]
        self.names += [f"{first} to {second} (km)" for first, second in combinations(labels, 2)]
        self._neighbours, near = [], []
        for label, points in zip(labels, self._points(features.values), strict=True):
            self._neighbours.append(_Neighbours(points, targets, np.ones(len(points), bool)))
            near.append(np.empty((len(points), len(_NEIGHBOURS) * targets.outputs + 1), np.float32))
            for part, visible in enumerate(targets.visible):
                inside = targets.parts == part
                near[-1][inside] = _Neighbours(points, targets, visible[targets.parts] > 0)(points[inside])
            self.names += [f"{label} (mean target of {k} nearest)" for k in _NEIGHBOURS for _ in range(targets.outputs)]
            self.names += [f"{label} (km to the nearest rows)"]
        return np.hstack([self._geometry(features.values), *near], dtype=np.float32)

    def transform(self, features: Features) -> np.ndarray:
        points = self._points(features.values)
        near = [neighbours(own) for neighbours, own in zip(self._neighbours, points, strict=True)]
        return np.hstack([self._geometry(features.values), *near], dtype=np.float32)

    def _points(self, values: np.ndarray) -> list[np.ndarray]:
        """In space, where distances hold at the poles and across the date line."""
        points = []
        for place in self._places:
            up, around = np.radians(values[:, place].T)
            flat = np.cos(up)
            points.append(_EARTH_KM * np.column_stack([flat * np.cos(around), flat * np.sin(around), np.sin(up)]))
        return points

    def _geometry(self, values: np.ndarray) -> np.ndarray:
        turned = [
            values[:, [up]] * np.sin(_ANGLES) + values[:, [around]] * np.cos(_ANGLES) for up, around in self._places
        ]
        apart = [np.linalg.norm(a - b, axis=1, keepdims=True) for a, b in combinations(self._points(values), 2)]
        return np.hstack([*turned, *apart])


class _Neighbours:
    def __init__(self, points: np.ndarray, targets: Targets, allowed: np.ndarray) -> None:
        rows = np.flatnonzero(allowed & ~np.isnan(points).any(axis=1))
        rows = rows[:: len(rows) // _MOST_KEPT + 1]
        self._tree = KDTree(points[rows])
        # The tree names a last row, of no weight, where it has too few.
        self._weights = np.append(targets.weights[rows], 0).astype(np.float32)
        self._sums = np.pad(targets.values[rows], ((0, 1), (0, 0))).astype(np.float32) * self._weights[:, None]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The mean target of the nearest few, and how far off they are. Blank where the place is."""
        found = np.full((len(points), len(_NEIGHBOURS) * self._sums.shape[1] + 1), np.nan, np.float32)
        known = np.flatnonzero(~np.isnan(points).any(axis=1))
        for start in range(0, len(known), _ROWS_AT_ONCE):
            rows = known[start : start + _ROWS_AT_ONCE]
            distances, nearest = self._tree.query(points[rows], _NEIGHBOURS[-1])
            weights = self._weights[nearest].cumsum(axis=1)[:, _NEIGHBOURS - 1, None]
            means = self._sums[nearest].cumsum(axis=1)[:, _NEIGHBOURS - 1] / (weights + 0.5)
            found[rows, :-1] = means.reshape(len(rows), -1)
            found[rows, -1] = np.log1p(np.minimum(distances[:, : _NEIGHBOURS[1]], 2 * _EARTH_KM).mean(axis=1))
        return found
