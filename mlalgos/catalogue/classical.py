"""Generative, neighbour, kernel, neural and concept learners."""

from mlalgos.catalogue.method import Method, Params, Shape, Span, for_both

EXACT_KERNEL_ROWS = 6_000


def _kernel(shape: Shape, params: Params) -> float:
    if shape.rows > EXACT_KERNEL_ROWS:
        return 0.3 + shape.rows * (6e-5 + 1e-5 * shape.outputs + 5e-8 * shape.width)
    return 0.01 + shape.rows**2 * ((1.5e-8 if shape.classes else 4e-8) + 3e-11 * shape.width)


def _process(shape: Shape, params: Params) -> float:
    rows, batch = min(shape.rows, params.get("max_rows", 4_000)), min(shape.rows, 400)
    step = 5e-4 + batch**2 * (3e-8 + 1e-10 * shape.width) + 1e-8 * min(shape.rows, 4_000) * shape.width
    solving = rows**2 * (5e-8 if params.get("link") == "logit" else 1e-8 + 4e-12 * rows)
    if shape.rows > rows and params["local"] and params.get("link") != "logit":
        solving = shape.rows * (7e-5 + 2e-7 * shape.width)
    return params["steps"] * step + solving


def _process_defaults(shape: Shape) -> Params:
    # Most regions would hold next to none of a rare class, where a sample can favour it.
    rare = shape.classes == 2 and shape.impurity < 0.32
    return {"local": not rare, "steps": 70 if shape.rows > EXACT_KERNEL_ROWS and not rare else 50}


def _network(shape: Shape, params: Params) -> float:
    sizes = [shape.width, *params.get("hidden", (128, 64)), shape.outputs]
    weights = sum(a * b for a, b in zip(sizes, sizes[1:], strict=False))
    return 0.05 + min(40 * shape.rows + 20_000, 12 * shape.rows + 200_000) * (1.2e-6 + 6e-11 * weights)


def _periodic_defaults(shape: Shape) -> Params:
    if shape.rows > EXACT_KERNEL_ROWS:
        return {"hidden": (128, 128, 128)}
    return {"dropout": 0.15, "weight_decay": 0.02, "steps": 1_500}


def _periodic(shape: Shape, params: Params) -> float:
    steps = min(params.get("steps", 3_000), 200 + shape.rows * shape.outputs**0.5 / 10)
    return 0.02 + 1.3 * steps * (2e-4 + 1.5e-6 * sum(params.get("hidden", (128, 128))) + 4e-6 * shape.width)


ENTRIES = (
    Method(
        "naive_bayes",
        "Very fast, with each column modelled by its kind. The classic filter for text.",
        classifier="mlalgos.bayes.naive.MixedNaiveBayes",
        space={"alpha": Span(0.01, 10.0)},
        encoding="codes",
        cost=lambda shape, params: 0.01 + 3e-8 * shape.cells * shape.outputs**0.5,
        complexity=2,
    ),
    Method(
        "lda",
        "Bell-shaped classes that share one spread; good on few rows.",
        classifier="mlalgos.bayes.discriminant.LinearDiscriminant",
        cost=lambda shape, params: 0.01 + 5e-10 * shape.cells * shape.width + 5e-10 * shape.width**3,
        max_rows=100_000,
        max_width=2_000,
        precise=True,
        complexity=1,
    ),
    Method(
        "qda",
        "Bell-shaped classes, each with a spread of its own.",
        classifier="mlalgos.bayes.discriminant.QuadraticDiscriminant",
        space={"shrinkage": Span(0.001, 0.9)},
        cost=lambda shape, params: 0.01 + 5e-10 * shape.width**2 * (shape.rows + shape.width * shape.classes),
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
        cost=lambda shape, params: 0.01 + shape.rows**2 * (5e-10 + 1e-11 * shape.width),
        max_rows=20_000,
        complexity=4,
    ),
    Method(
        "svm",
        f"Smooth boundaries on small, wide tables. The kernel is approximated above {EXACT_KERNEL_ROWS:,} rows.",
        **for_both("mlalgos.kernels.machines.SupportVector{}"),
        defaults={"exact_rows": EXACT_KERNEL_ROWS},
        space={"C": Span(0.1, 100.0), "gamma": Span(0.03, 8.0)},
        cost=_kernel,
        max_rows=50_000,
        scales_target=True,
        complexity=6,
    ),
    Method(
        "kernel_ridge",
        f"Smooth curves with little noise. The kernel is approximated above {EXACT_KERNEL_ROWS:,} rows.",
        regressor="mlalgos.kernels.machines.KernelRidgeRegressor",
        defaults={"exact_rows": EXACT_KERNEL_ROWS},
        space={"alpha": Span(0.003, 10.0), "gamma": Span(0.03, 8.0)},
        cost=_kernel,
        max_rows=50_000,
        scales_target=True,
        complexity=6,
    ),
    Method(
        "gaussian_process",
        "Learns which columns make rows alike. Often the best on smooth tables.",
        **for_both("mlalgos.kernels.gaussian_process.GaussianProcess{}"),
        space={"warp": Span(0.2, 2.0), "mix": Span(0.2, 1.5), "objective": ("leave_one_out", "evidence")},
        defaults=_process_defaults,
        cost=_process,
        max_rows=40_000,
        max_width=1_000,
        scales_target=True,
        averaged=True,
        complexity=7,
    ),
    Method(
        "mlp",
        "A neural network, for smooth interactions. It errs differently from trees, so it blends well.",
        **for_both("mlalgos.neural.mlp.Network{}"),
        space={"alpha": Span(1e-4, 1.0), "learning_rate": Span(1e-3, 1e-2), "hidden": ((64,), (128, 64), (256, 128))},
        cost=_network,
        max_rows=200_000,
        scales_target=True,
        averaged=True,
        complexity=8,
    ),
    Method(
        "periodic_network",
        "A network that can follow sharp bends in a column. Often the best where the classes are many.",
        **for_both("mlalgos.neural.periodic_network.PeriodicNetwork{}"),
        defaults=_periodic_defaults,
        space={"dropout": Span(0.02, 0.4), "frequency": Span(0.05, 2.0), "weight_decay": Span(0.002, 0.03)},
        cost=_periodic,
        max_rows=200_000,
        scales_target=True,
        averaged=True,
        complexity=9,
    ),
    Method(
        "find_s",
        "The most specific conjunction that covers every positive row. For data without noise.",
        classifier="mlalgos.concepts.conjunctions.FindS",
        encoding="codes",
        binary_only=True,
        complexity=1,
    ),
    Method(
        "candidate_elimination",
        "Every conjunction that fits, as the S and G boundaries. For data without noise.",
        classifier="mlalgos.concepts.conjunctions.CandidateElimination",
        encoding="codes",
        binary_only=True,
        max_width=1_000,
        complexity=2,
    ),
    Method(
        "collaborative_filtering",
        "Ratings, from a user column and an item column that you name in its parameters.",
        regressor="mlalgos.neighbours.collaborative.CollaborativeFiltering",
        space={"neighbours": Span(10, 200), "shrinkage": Span(5.0, 300.0)},
        encoding="raw",
        cost=lambda shape, params: 0.05 + 1e-5 * shape.rows,
        precise=True,
        columns=("user", "item"),
        complexity=4,
    ),
)
