"""Clusterers. `space` lists the settings that `explore` compares; each is fitted on a sample of `max_rows`."""

from mlalgos.catalogue.method import Method, for_both

_COUNTS = tuple(range(2, 11))

ENTRIES = (
    Method(
        "kmeans",
        "Round clusters of like size, from a k-means++ start.",
        **for_both("sklearn.cluster.KMeans"),
        defaults={"n_init": 4},
        space={"n_clusters": _COUNTS},
        max_rows=2_000,
    ),
    Method(
        "gaussian_mixture",
        "Oval clusters that may overlap; the number of components is chosen by BIC.",
        **for_both("mlalgos.clustering.clusterers.BestMixture"),
        space={"n_clusters": (None,)},
        max_rows=2_000,
    ),
    Method(
        "hierarchical",
        "Nested groups, drawn as a dendrogram. Single linkage follows chains; Ward finds compact groups.",
        **for_both("mlalgos.clustering.clusterers.Hierarchical"),
        space={"linkage": ("ward", "average", "complete", "centroid", "single"), "n_clusters": _COUNTS[:5]},
        max_rows=2_000,
    ),
    Method(
        "dbscan",
        "Dense regions of any shape.",
        **for_both("mlalgos.clustering.clusterers.Density"),
        space={"reach": (0.5, 0.75, 0.9, 0.97)},
        max_rows=2_000,
    ),
    Method(
        "kernel_kmeans",
        "Curved clusters, such as rings: weighted kernel k-means in its spectral form.",
        **for_both("mlalgos.clustering.clusterers.KernelKMeans"),
        space={"n_clusters": _COUNTS[:5]},
        max_rows=2_000,
    ),
)
