"""Resamplers. Each but `none` and `weights` takes a `ratio` or `counts`."""

from mlalgos.catalogue.method import Cost, Method, Params, Shape, Work

_GROWN = 1.8  # rows for each row, once the classes are even


def _neighbours(shape: Shape, params: Params) -> Work:
    return {"cells": shape.cells, "distances": min(shape.rows, 30_000) ** 2 * shape.width}


ENTRIES = (
    Method("none", "The rows as they are. Always competes in a search.", cost=lambda shape, params: 0),
    Method(
        "weights",
        "Weigh the classes equally, adding no rows.",
        classifier="mlalgos.resampling.random.ClassWeights",
        cost=Cost("weights"),
        weighs_rows=True,
    ),
    Method(
        "under",
        "Drop rows of the common classes, when rows are plentiful.",
        classifier="mlalgos.resampling.random.Under",
        cost=Cost("under"),
        growth=0.4,
    ),
    Method(
        "over",
        "Repeat rows of the rare classes.",
        classifier="mlalgos.resampling.random.Over",
        cost=Cost("over"),
        growth=_GROWN,
    ),
    Method(
        "cluster",
        "Even out the clusters inside each class, when a class has rare subtypes.",
        classifier="mlalgos.resampling.cluster.ClusterResampler",
        cost=Cost("cluster"),
        growth=_GROWN,
    ),
    Method(
        "smote",
        "New rare rows between neighbours. It helps weak learners most.",
        classifier="mlalgos.resampling.smote.MixedSMOTE",
        cost=Cost("smote", _neighbours),
        growth=_GROWN,
        acronym=True,
    ),
    Method(
        "borderline_smote",
        "SMOTE from the rare rows that lie near another class.",
        classifier="mlalgos.resampling.smote.MixedSMOTE",
        defaults={"seeds": "borderline"},
        cost=Cost("borderline_smote", _neighbours),
        growth=_GROWN,
    ),
    Method(
        "adasyn",
        "SMOTE, with more new rows where the class is harder to learn.",
        classifier="mlalgos.resampling.smote.MixedSMOTE",
        defaults={"seeds": "adaptive"},
        cost=Cost("adasyn", _neighbours),
        growth=_GROWN,
        acronym=True,
    ),
)
