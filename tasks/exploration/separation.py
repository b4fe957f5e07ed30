"""Whether clusters are real: is there a gap, or at least a valley, between each pair?

Silhouette cannot say. It is high for any even cut of uniform noise, and low for two moons.
"""

from itertools import combinations

import numpy as np
from sklearn.neighbors import NearestNeighbors

_GAP = 0.12  # links between two clusters, over the links that a cut through the middle of one would break
_VALLEY = 0.6  # rows midway between two centres, over the rows at the thinner centre
_SURE = 3.0  # standard errors


def separated_share(points: np.ndarray, labels: np.ndarray) -> float:
    """The share of neighbouring pairs of clusters that are apart; 1 only if all are."""
    near = (
        NearestNeighbors(n_neighbors=int(np.clip(len(points) // 25, 4, 15)))
        .fit(points)
        .kneighbors(return_distance=False)
    )
    clusters = np.unique(labels)
    links = np.zeros((len(clusters),) * 2)
    np.add.at(links, (np.searchsorted(clusters, labels)[:, None], np.searchsorted(clusters, labels[near])), 1)
    inner = [_middle_cut(points, near, labels == cluster) for cluster in clusters]
    verdicts = [
        crossing <= _GAP * min(inner[a], inner[b])
        or _has_valley(points[labels == clusters[a]], points[labels == clusters[b]])
        for a, b in combinations(range(len(clusters)), 2)
        if (crossing := links[a, b] + links[b, a])
    ]
    return float(np.mean(verdicts)) if verdicts else 1.0


def _middle_cut(points: np.ndarray, near: np.ndarray, inside: np.ndarray) -> int:
    centred = points - points[inside].mean(axis=0)
    along = centred @ np.linalg.svd(centred[inside], full_matrices=False)[2][0]
    side = along > np.median(along[inside])
    return int((inside[near[inside]] & (side[near[inside]] != side[inside, None])).sum())


def _has_valley(first: np.ndarray, second: np.ndarray) -> bool:
    """Along the line between the centres. Each half of the rows is placed on the other half's line."""
    if min(len(first), len(second)) < 10:
        return False
    places = []
    for half in (0, 1):
        start, end = first[half::2].mean(axis=0), second[half::2].mean(axis=0)
        rest = np.vstack([first[1 - half :: 2], second[1 - half :: 2]])
        places.append((rest - start) @ (end - start) / (((end - start) ** 2).sum() or 1))
    along = np.concatenate(places)
    peak = min((np.abs(along - centre) < 0.15).sum() for centre in (0, 1))
    valley = min((np.abs(along - centre) < 0.15).sum() for centre in (0.35, 0.5, 0.65))
    return bool(valley < _VALLEY * peak and peak - valley > _SURE * (peak + valley) ** 0.5)
