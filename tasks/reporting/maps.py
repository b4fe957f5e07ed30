"""Maps of an exploration's sample, and its dendrogram."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from sklearn import manifold

from tasks.exploration.comparing import Sample
from tasks.reporting.chart import Chart

_MAP_ROWS = 1_000
MAPS = {
    "t-SNE": "Keeps near rows near. The sizes of groups and the distances between them mean little.",
    "Isomap": "Keeps distances along the data, so it unrolls curved shapes.",
    "MDS": "Keeps all distances as well as a flat map can.",
    "PCA": "The two directions of greatest spread.",
}


def map_chart(sample: Sample, name: str, labels: np.ndarray) -> Chart:
    points = sample.points[: _MAP_ROWS // 2 if name == "MDS" else _MAP_ROWS]
    if points.shape[1] < 2:
        points = np.column_stack([points, np.random.default_rng(0).normal(0, 0.05, len(points))])
    if name == "t-SNE":
        points = manifold.TSNE(
            perplexity=min(30, len(points) / 4), max_iter=500, random_state=sample.seed
        ).fit_transform(points)
    elif name == "Isomap":
        points = manifold.Isomap(n_neighbors=min(12, len(points) - 1), eigen_solver="dense").fit_transform(points)
    elif name == "MDS":
        points = manifold.MDS(n_init=1, init="classical_mds", max_iter=100).fit_transform(points)
    data = pd.DataFrame(
        {"series": [f"cluster {label}" for label in labels[: len(points)]], "x": points[:, 0], "y": points[:, 1]}
    )
    order = {"order": [f"cluster {label}" for label in np.unique(labels)]}
    return Chart(
        f"map_{name.lower()}",
        "points",
        f"{name} map",
        f"{MAPS[name]} {len(points):,} rows.",
        data,
        f"{name} 1",
        f"{name} 2",
        order,
        main=True,
    )


def dendrogram_chart(sample: Sample, method: str) -> Chart:
    note = f"The last merges under {method} linkage. A long stem marks a well-parted group."
    data = pd.DataFrame(linkage(sample.points, method), columns=["left", "right", "height", "rows"])
    return Chart(
        "dendrogram",
        "dendrogram",
        "Dendrogram",
        note,
        data,
        "Groups, with their rows in the sample",
        "Distance at the merge",
        main=True,
    )
