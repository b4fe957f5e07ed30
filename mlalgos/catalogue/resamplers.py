"""Resamplers. Each but `none` and `weights` takes a `ratio` or `counts`."""

from mlalgos.catalogue.method import Method, Params, Shape


def _neighbours(shape: Shape, params: Params) -> float:
    return 0.01 + 1e-7 * shape.cells + 1e-10 * min(shape.rows, 30_000) ** 2 * shape.width / 10


_SMOTE = "mlalgos.resampling.smote.MixedSMOTE"

ENTRIES = (
    Method("none", "The rows as they are. Always competes in a search.", cost=lambda shape, params: 0),
    Method("weights", "Weigh the classes equally, adding no rows.", "mlalgos.resampling.random.ClassWeights"),
    Method("under", "Drop rows of the common classes, when rows are plentiful.", "mlalgos.resampling.random.Under"),
    Method("over", "Repeat rows of the rare classes.", "mlalgos.resampling.random.Over"),
    Method(
        "cluster",
        "Even out the clusters inside each class, when a class has rare subtypes.",
        "mlalgos.resampling.cluster.ClusterResampler",
        cost=lambda shape, params: 0.02 + 3e-7 * shape.cells,
    ),
    Method("smote", "New rare rows between neighbours. It helps weak learners most.", _SMOTE, cost=_neighbours),
    Method(
        "borderline_smote",
        "SMOTE from the rare rows that lie near another class.",
        _SMOTE,
        defaults={"seeds": "borderline"},
        cost=_neighbours,
    ),
    Method(
        "adasyn",
        "SMOTE, with more new rows where the class is harder to learn.",
        _SMOTE,
        defaults={"seeds": "adaptive"},
        cost=_neighbours,
    ),
)
