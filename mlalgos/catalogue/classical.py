"""Generative, neighbour, kernel, neural and concept learners."""

from operator import attrgetter
from typing import Any

from mlalgos.catalogue.method import Cost, Method, Params, Shape, Span, Work, for_both

EXACT_KERNEL_ROWS = 6_000


def _kernel(shape: Shape, params: Params) -> Work:
    if shape.rows > EXACT_KERNEL_ROWS:
        return {"landmarks": 1, "rows": shape.rows, "outputs": shape.rows * shape.outputs, "cells": shape.cells}
    return {"class_pairs" if shape.classes else "pairs": shape.rows**2, "distances": shape.rows**2 * shape.width}


def _against_rows(rows: float, shape: Shape) -> float:
    """To score a row by its distance from that many."""
    return rows * (0.003 + 6e-5 * shape.width)


def _process_scoring(shape: Shape, params: Params) -> float:
    most = params.get("max_rows", 4_000)
    local = shape.rows > most and params["local"] and params.get("link") != "logit"
    return 2 + _against_rows(1_300 if local else min(shape.rows, most), shape)


def _kernel_scoring(shape: Shape, params: Params) -> float:
    return _against_rows(min(shape.rows, EXACT_KERNEL_ROWS) / 2, shape)


def _process(shape: Shape, params: Params) -> Work:
    rows, batch, steps = min(shape.rows, params.get("max_rows", 4_000)), min(shape.rows, 400), params["steps"]
    learning = {
        "steps": steps,
        "batch_pairs": steps * batch**2,
        "batch_distances": steps * batch**2 * shape.width,
        "embedded_cells": steps * min(shape.rows, 4_000) * shape.width,
    }
    if params.get("link") == "logit":
        return learning | {"logit_pairs": rows**2}
    if shape.rows > rows and params["local"]:
        return learning | {"local_rows": shape.rows, "local_cells": shape.cells}
    return learning | {"pairs": rows**2, "solving": rows**3}


def _process_defaults(shape: Shape) -> Params:
    # Most regions would hold next to none of a rare class, where a sample can favour it.
    rare = shape.classes == 2 and shape.impurity < 0.32
    return {"local": not rare, "steps": 70 if shape.rows > EXACT_KERNEL_ROWS and not rare else 50}


def _network(shape: Shape, params: Params) -> Work:
    sizes = [shape.width, *params.get("hidden", (128, 64)), shape.outputs]
    weights = sum(a * b for a, b in zip(sizes, sizes[1:], strict=False))
    seen = min(40 * shape.rows + 20_000, 12 * shape.rows + 200_000)
    return {"rows": seen, "weights": seen * weights}


def _periodic_defaults(shape: Shape) -> Params:
    if shape.rows > EXACT_KERNEL_ROWS:
        return {"hidden": (128, 128, 128)}
    return {"dropout": 0.15, "weight_decay": 0.02, "steps": 1_500}


def _longer_network(shape: Shape, params: Params) -> Params:
    steps = params.get("steps", 3_000)
    if steps > 10_000 or shape.rows < 1_000:
        return {}
    wider = {"hidden": (256, 256, 256)} if steps > 5_000 else {}
    return {"steps": 3 * steps, "patience": steps // 3, **wider}


def _longer_process(shape: Shape, params: Params) -> Params:
    return {"steps": 200} if params["steps"] < 200 else {}


def _periodic(shape: Shape, params: Params) -> Work:
    steps = min(params.get("steps", 3_000), 200 + shape.rows * shape.outputs**0.5 / 10 + 3 * params.get("patience", 0))
    return {"steps": steps, "units": steps * sum(params.get("hidden", (128, 128))), "columns": steps * shape.width}


def _self_training(shape: Shape, params: Params) -> float:
    rows = params.get("rounds", 5) * (shape.rows + shape.unlabelled / 2)
    each = 4e-6 * shape.width**0.5 if params.get("base") == "extra_trees" else 1e-7 * shape.width * shape.outputs**0.5
    return 0.03 + rows * each


def _inconsistency(learner: Any) -> str | None:
    return None if learner.consistent_ else "no conjunction is consistent with the rows"


ENTRIES = (
    Method(
        "naive_bayes",
        "Very fast, with each column modelled by its kind. The classic filter for text.",
        classifier="mlalgos.bayes.naive.MixedNaiveBayes",
        space={"alpha": Span(0.01, 10.0)},
        encoding="codes",
        cost=Cost("naive_bayes", lambda shape, params: {"cells": shape.cells * shape.outputs**0.5}),
        complexity=2,
    ),
    Method(
        "lda",
        "Bell-shaped classes that share one spread; good on few rows.",
        classifier="mlalgos.bayes.discriminant.LinearDiscriminant",
        cost=Cost("lda", lambda shape, params: {"products": shape.cells * shape.width, "solving": shape.width**3}),
        max_rows=100_000,
        max_width=2_000,
        precise=True,
        complexity=1,
        charts=("coefficients",),
    ),
    Method(
        "qda",
        "Bell-shaped classes, each with a spread of its own.",
        classifier="mlalgos.bayes.discriminant.QuadraticDiscriminant",
        space={"shrinkage": Span(0.001, 0.9)},
        cost=Cost(
            "qda",
            lambda shape, params: {"products": shape.cells * shape.width, "solving": shape.width**3 * shape.classes},
        ),
        max_rows=100_000,
        max_width=1_000,
        precise=True,
        complexity=3,
    ),
    Method(
        "knn",
        "When similar rows have similar answers and the columns are few.",
        **for_both("mlalgos.neighbours.knn.Neighbours{}"),
        defaults=lambda shape: {"n_neighbors": max(1, min(15, int(shape.rows**0.5) // 2))},
        space={"n_neighbors": Span(1, 60), "weights": ("uniform", "distance")},
        cost=Cost("knn", lambda shape, params: {"pairs": shape.rows**2, "distances": shape.rows**2 * shape.width}),
        scoring=lambda shape, params: 5 + _against_rows(shape.rows / 4, shape),
        max_rows=20_000,
        complexity=4,
        keeps_rows=True,
    ),
    Method(
        "svm",
        f"Smooth boundaries on small, wide tables. The kernel is approximated above {EXACT_KERNEL_ROWS:,} rows.",
        **for_both("mlalgos.kernels.machines.SupportVector{}"),
        defaults={"exact_rows": EXACT_KERNEL_ROWS},
        space={"C": Span(0.1, 100.0), "gamma": Span(0.03, 8.0)},
        cost=Cost("svm", _kernel),
        scoring=_kernel_scoring,
        max_rows=50_000,
        scales_target=True,
        complexity=6,
        keeps_rows=True,
    ),
    Method(
        "kernel_ridge",
        f"Smooth curves with little noise. The kernel is approximated above {EXACT_KERNEL_ROWS:,} rows.",
        regressor="mlalgos.kernels.machines.KernelRidgeRegressor",
        defaults={"exact_rows": EXACT_KERNEL_ROWS},
        space={"alpha": Span(0.003, 10.0), "gamma": Span(0.03, 8.0)},
        cost=Cost("kernel_ridge", _kernel),
        scoring=_kernel_scoring,
        max_rows=50_000,
        scales_target=True,
        complexity=6,
        keeps_rows=True,
    ),
    Method(
        "gaussian_process",
        "Learns which columns make rows alike. Often the best on smooth tables.",
        **for_both("mlalgos.kernels.gaussian_process.GaussianProcess{}"),
        space={"warp": Span(0.2, 2.0), "mix": Span(0.2, 1.5), "objective": ("leave_one_out", "evidence")},
        defaults=_process_defaults,
        slower=_longer_process,
        cost=Cost("gaussian_process", _process),
        scoring=_process_scoring,
        quicker=lambda tolerance: {"tolerance": tolerance},
        max_rows=40_000,
        max_width=1_000,
        scales_target=True,
        averaged=True,
        complexity=7,
        keeps_rows=True,
    ),
    Method(
        "mlp",
        "A neural network, for smooth interactions. It errs differently from trees, so it blends well.",
        **for_both("mlalgos.neural.mlp.Network{}"),
        space={"alpha": Span(1e-4, 1.0), "learning_rate": Span(1e-3, 1e-2), "hidden": ((64,), (128, 64), (256, 128))},
        cost=Cost("mlp", _network),
        max_rows=200_000,
        scales_target=True,
        averaged=True,
        complexity=8,
        loss_curve=attrgetter("loss_curve_"),
    ),
    Method(
        "periodic_network",
        "A network that can follow sharp bends in a column. Often the best where the classes are many.",
        **for_both("mlalgos.neural.periodic_network.PeriodicNetwork{}"),
        defaults=_periodic_defaults,
        space={"dropout": Span(0.02, 0.4), "frequency": Span(0.05, 2.0), "weight_decay": Span(0.002, 0.03)},
        slower=_longer_network,
        cost=Cost("periodic_network", _periodic),
        scoring=lambda shape, params: 0.02 * sum(params.get("hidden", (128, 128))) + 0.15 * min(shape.width, 100),
        max_rows=200_000,
        scales_target=True,
        averaged=True,
        complexity=9,
        loss_curve=attrgetter("loss_curve_"),
        time_limited=attrgetter("time_limited_"),
    ),
    Method(
        "self_training",
        "Also learns from the rows whose target is blank. For few labels, and classes that lie apart.",
        classifier="mlalgos.semi_supervised.self_training.SelfTrainingClassifier",
        space={"base": ("logistic", "lda", "extra_trees"), "share": Span(0.3, 1.0, log=False)},
        cost=_self_training,
        max_rows=20_000,
        max_width=2_000,
        semi_supervised=True,
        complexity=6,
    ),
    Method(
        "find_s",
        "The most specific conjunction that covers every positive row. For data without noise.",
        classifier="mlalgos.concepts.conjunctions.FindS",
        encoding="codes",
        binary_only=True,
        complexity=1,
        cost=Cost("find_s"),
        charts=("boundaries",),
        remark=_inconsistency,
    ),
    Method(
        "candidate_elimination",
        "Every conjunction that fits, as the S and G boundaries. For data without noise.",
        classifier="mlalgos.concepts.conjunctions.CandidateElimination",
        encoding="codes",
        binary_only=True,
        max_width=1_000,
        complexity=2,
        cost=Cost("candidate_elimination"),
        charts=("boundaries",),
        remark=_inconsistency,
    ),
    Method(
        "collaborative_filtering",
        "Ratings, from a user column and an item column that you name in its parameters.",
        regressor="mlalgos.neighbours.collaborative.CollaborativeFiltering",
        space={"neighbours": Span(10, 200), "shrinkage": Span(5.0, 300.0)},
        encoding="raw",
        cost=Cost("collaborative_filtering", lambda shape, params: {"rows": shape.rows}),
        precise=True,
        columns=("user", "item"),
        complexity=4,
        keeps_rows=True,
    ),
)
