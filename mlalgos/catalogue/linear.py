"""The baseline and the linear models."""

from mlalgos.catalogue.method import Method, Params, Shape, Span, for_both


def _least_squares(shape: Shape, params: Params) -> float:
    return 0.005 + 3e-8 * shape.cells + 4e-10 * shape.cells * min(shape.rows, shape.width)


def _iterative(shape: Shape, params: Params) -> float:
    return 0.01 + 6e-7 * shape.rows * shape.outputs + 3e-8 * shape.cells * shape.outputs**0.5


ENTRIES = (
    Method(
        "baseline",
        "The class shares or the mean: what any model must beat. Always in the leaderboard.",
        **for_both("sklearn.dummy.Dummy{}"),
        encoding="raw",
        cost=lambda shape, params: 0.002,
        complexity=0,
    ),
    Method(
        "linear",
        "Least squares, when you want coefficients with confidence intervals.",
        regressor="mlalgos.linear.models.LeastSquares",
        cost=_least_squares,
        precise=True,
        complexity=1,
    ),
    Method(
        "polynomial",
        "Smooth curves and interactions among the 30 columns that matter most.",
        regressor="mlalgos.linear.models.polynomial",
        space={"degree": (2, 3)},
        cost=lambda shape, params: _least_squares(Shape(shape.rows, shape.width + min(shape.width, 30) ** 2), params),
        max_rows=50_000,
        precise=True,
        complexity=3,
    ),
    Method(
        "ridge",
        "Many correlated columns. The strength is chosen inside the fold.",
        regressor="mlalgos.linear.models.ridge",
        space={"alpha": Span(1e-3, 1e4)},
        cost=_least_squares,
        max_rows=300_000,
        precise=True,
        complexity=1,
    ),
    Method(
        "lasso",
        "When few of the columns matter and you want to know which.",
        regressor="mlalgos.linear.models.elastic_net",
        defaults={"l1_ratio": 1.0},
        cost=lambda shape, params: 0.05 + 5 * _least_squares(shape, params),
        max_rows=300_000,
        precise=True,
        scales_target=True,
        complexity=1,
    ),
    Method(
        "elastic_net",
        "Like lasso, but keeps groups of correlated columns together.",
        regressor="mlalgos.linear.models.elastic_net",
        space={"l1_ratio": Span(0.05, 0.95, log=False)},
        cost=lambda shape, params: 0.05 + 5 * _least_squares(shape, params),
        max_rows=300_000,
        precise=True,
        scales_target=True,
        complexity=1,
    ),
    Method(
        "bayesian_ridge",
        "Ridge on few rows, with the strength chosen by the evidence.",
        regressor="sklearn.linear_model.BayesianRidge",
        cost=_least_squares,
        max_rows=300_000,
        precise=True,
        scales_target=True,
        complexity=1,
    ),
    Method(
        "logistic",
        "The first classifier to try: fast, and its coefficients can be read.",
        classifier="mlalgos.linear.models.logistic",
        space={"C": Span(1e-3, 100.0)},
        cost=lambda shape, params: _iterative(shape, params) * (1 if params.get("penalty", "l2") == "l2" else 10),
        max_rows=300_000,
        complexity=1,
    ),
    Method(
        "perceptron",
        "The simplest learner, for classes that a line parts.",
        classifier="mlalgos.linear.perceptron.Perceptron",
        cost=lambda shape, params: 0.05 + 2e-7 * shape.cells * shape.outputs,
        complexity=1,
    ),
    Method(
        "linear_svm",
        "A wide margin on many columns, such as words. A large C makes the margin hard.",
        classifier="sklearn.svm.LinearSVC",
        regressor="sklearn.svm.LinearSVR",
        defaults=lambda shape: {} if shape.classes else {"loss": "squared_epsilon_insensitive"},
        space={"C": Span(1e-3, 100.0)},
        cost=lambda shape, params: 0.01 + 3e-7 * shape.cells * shape.outputs,
        max_rows=200_000,
        scales_target=True,
        complexity=2,
    ),
    Method(
        "erm",
        "A linear model from the loss, penalty and solver of your choice.",
        **for_both("mlalgos.erm.estimators.ERM{}"),
        space={"alpha": Span(1e-6, 1.0)},
        cost=lambda shape, params: 5 * _iterative(shape, params),
        max_rows=200_000,
        precise=True,
        scales_target=True,
        complexity=2,
    ),
)
