"""Compare the clusterers on a sample, and pick one."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score

from mlalgos.catalogue import CLUSTERERS
from mlalgos.catalogue.method import Shape
from schemas.errors import InputError, RunError
from schemas.results import ClusteringRow, Status
from schemas.settings import ExploreSettings
from tasks.exploration.separation import separated_share
from tasks.model.clusters import nearest_cluster
from tasks.runtime.pool import Job, Outcome, Pool
from tasks.runtime.progress import announce

SAMPLE_ROWS = min(method.max_rows or 0 for method in CLUSTERERS.values())
_STABLE = 0.7
_RESAMPLES = 2
_SMALLEST = 0.01


@dataclass(frozen=True)
class Sample:
    points: np.ndarray
    blurred: np.ndarray
    known: np.ndarray | None  # codes of the user's labels, for scoring only
    seed: int


@dataclass(frozen=True)
class Clusterings:
    rows: list[ClusteringRow]  # best first
    winner: ClusteringRow | None
    labels: np.ndarray  # of the sample, numbered from the largest cluster
    real: bool


def _cluster(points: np.ndarray, name: str, params: dict[str, Any], seed: int) -> np.ndarray:
    labels = CLUSTERERS[name].build(Shape(len(points), points.shape[1], seed=seed), params).fit_predict(points)
    sizes = np.bincount(labels + 1)
    # A handful of strays is no cluster; they join their neighbours and show up as outliers.
    labels = np.where(sizes[labels + 1] >= min(max(3, _SMALLEST * len(points)), sizes[1:].max(initial=1)), labels, -1)
    return (
        nearest_cluster(points, labels).predict(points) if labels.min() < 0 <= labels.max() else np.maximum(labels, 0)
    )


def score_clustering(sample: Sample, name: str, params: dict[str, Any]) -> tuple[np.ndarray, dict[str, float]]:
    points = sample.points
    labels = _cluster(points, name, params, sample.seed)
    if not 1 < len(np.unique(labels)) < len(points):
        return labels, {}
    random = np.random.default_rng(sample.seed)
    parts = [random.permutation(len(points))[: min(1_200, int(0.85 * len(points)))] for _ in range(_RESAMPLES)]
    metrics = {
        "separation": separated_share(sample.blurred, labels),
        "silhouette": silhouette_score(points, labels),
        "davies_bouldin": davies_bouldin_score(points, labels),
        "stability": np.mean(
            [adjusted_rand_score(labels[part], _cluster(points[part], name, params, sample.seed + 1)) for part in parts]
        ),
    }
    if sample.known is not None:
        metrics["adjusted_rand"] = adjusted_rand_score(sample.known[sample.known >= 0], labels[sample.known >= 0])
    return labels, {key: float(value) for key, value in metrics.items()}


def compare_clusterers(sample: Sample, pool: Pool, settings: ExploreSettings) -> Clusterings:
    jobs = []
    for name in settings.clusterers or CLUSTERERS:
        space: dict[str, Any] = dict(CLUSTERERS[name].space)
        space |= {"n_clusters": (settings.clusters,)} if settings.clusters and "n_clusters" in space else {}
        for values in product(*space.values()):
            params = {key: value for key, value in zip(space, values, strict=True) if value is not None}
            if params.get("n_clusters", 0) <= len(sample.points) / 2:
                jobs.append(Job(score_clustering, (name, params), settings.fit_limit or 120))
    if not jobs:
        raise InputError(f"{settings.clusters} clusters need at least twice as many rows. Lower --clusters.")
    outcomes = {}
    for job, outcome in pool.run(jobs):
        outcomes[job] = outcome
        announce(f"Clustering by {job.arguments[0]}", len(outcomes) / len(jobs))
    found = [_row(job, outcomes[job]) for job in jobs]
    if all(labels is None for _, labels in found):
        raise RunError(f"No clusterer finished ({found[0][0].label}: {found[0][0].reason}).")

    found.sort(key=lambda item: _merit(item[0], settings.clusters), reverse=True)
    rows, (best, labels) = [row for row, _ in found], found[0]
    if labels is None or not best.metrics or not (_is_real(best) or settings.clusters):
        return Clusterings(rows, None, np.zeros(len(sample.points), int), False)
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return Clusterings(rows, best, np.argsort(np.argsort(-sizes, kind="stable"))[codes], _is_real(best))


def _row(job: Job, outcome: Outcome) -> tuple[ClusteringRow, np.ndarray | None]:
    name, params = job.arguments
    if outcome.status != "done":
        status: Status = "failed" if outcome.status == "failed" else "timed_out"
        return ClusteringRow(clusterer=name, params=params, status=status, reason=outcome.value), None
    labels, metrics = outcome.value
    clusters = len(np.unique(labels))
    return ClusteringRow(clusterer=name, params=params, status="finished", clusters=clusters, metrics=metrics), labels


def _is_real(row: ClusteringRow) -> bool:
    return row.metrics.get("separation") == 1 and row.metrics["stability"] >= _STABLE


def _merit(row: ClusteringRow, wanted: int | None) -> tuple[Any, ...]:
    """Among real clusterings the finest wins, since joining two real clusters also leaves gaps all round."""
    real = _is_real(row)
    return (
        row.status == "finished",
        row.clusters == wanted,
        real,
        row.clusters if real else 0,
        row.metrics.get("silhouette", -1),
    )
