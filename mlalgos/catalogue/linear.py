"""The baseline and the linear models."""

from operator import attrgetter, methodcaller

from mlalgos.catalogue.method import BY_SIGNS, Cost, Method, Params, Shape, Span, Work, for_both


def _least_squares(shape: Shape, params: Params) -> Work:
    return {"cells": shape.cells, "products": shape.cells * min(shape.rows, shape.width)}


def _polynomial(shape: Shape, params: Params) -> Work:
    return _least_squares(Shape(shape.rows, shape.width + min(shape.width, 30) ** 2), params)


def _iterative(shape: Shape, params: Params) -> Work:
    return {"outputs": shape.rows * shape.outputs, "cells": shape.cells * shape.outputs**0.5}


def _logistic(shape: Shape, params: Params) -> Work:
    passes = 1 if params.get("penalty", "l2") == "l2" else 10
    return {term: passes * amount for term, amount in {"fixed": 1, **_iterative(shape, params)}.items()}


def _each_output(shape: Shape, params: Params) -> Work:
    return {"cells": shape.cells * shape.outputs}


ENTRIES = (
    Method(
        "baseline",
        "The class shares or the mean: what any model must beat. Always in the leaderboard.",
        **for_both("sklearn.dummy.Dummy{}"),
        encoding="raw",
        cost=Cost("baseline", lambda shape, params: {}),
        complexity=0,
    ),
    Method(
        "linear",
        "Least squares, when you want coefficients with confidence intervals.",
        regressor="mlalgos.linear.models.LeastSquares",
        cost=Cost("linear", _least_squares),
        precise=True,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficient_intervals", "fitted_line"),
    ),
    Method(
        "polynomial",
        "Smooth curves and interactions among the 30 columns that matter most.",
        regressor="mlalgos.linear.models.polynomial",
        space={"degree": (2, 3)},
        cost=Cost("polynomial", _polynomial),
        max_rows=50_000,
        precise=True,
        complexity=3,
    ),
    Method(
        "ridge",
        "Many correlated columns. The strength is chosen inside the fold.",
        regressor="mlalgos.linear.models.ridge",
        space={"alpha": Span(1e-3, 1e4)},
        cost=Cost("ridge", _least_squares),
        max_rows=300_000,
        precise=True,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficients", "ridge_path"),
    ),
    Method(
        "lasso",
        "When few of the columns matter and you want to know which.",
        regressor="mlalgos.linear.models.elastic_net",
        defaults={"l1_ratio": 1.0},
        cost=Cost("lasso", _least_squares),
        max_rows=300_000,
        precise=True,
        scales_target=True,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficients", "lasso_path"),
    ),
    Method(
        "elastic_net",
        "Like lasso, but keeps groups of correlated columns together.",
        regressor="mlalgos.linear.models.elastic_net",
        space={"l1_ratio": Span(0.05, 0.95, log=False)},
        cost=Cost("elastic_net", _least_squares),
        max_rows=300_000,
        precise=True,
        scales_target=True,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficients", "lasso_path"),
    ),
    Method(
        "bayesian_ridge",
        "Ridge on few rows, with the strength chosen by the evidence.",
        regressor="sklearn.linear_model.BayesianRidge",
        cost=Cost("bayesian_ridge", _least_squares),
        max_rows=300_000,
        precise=True,
        scales_target=True,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficients",),
    ),
    Method(
        "logistic",
        "The first classifier to try: fast, and its coefficients can be read.",
        classifier="mlalgos.linear.models.logistic",
        space={"C": Span(1e-3, 100.0)},
        cost=Cost("logistic", _logistic),
        max_rows=300_000,
        monotone=BY_SIGNS,
        complexity=1,
        charts=("coefficients",),
        time_limited=attrgetter("time_limited_"),
    ),
    Method(
        "perceptron",
        "The simplest learner, for classes that a line parts.",
        classifier="mlalgos.linear.perceptron.Perceptron",
        cost=Cost("perceptron", _each_output),
        complexity=1,
        charts=("coefficients",),
        loss_curve=attrgetter("loss_curve_"),
    ),
    Method(
        "linear_svm",
        "A wide margin on many columns, such as words. A large C makes the margin hard.",
        classifier="sklearn.svm.LinearSVC",
        regressor="sklearn.svm.LinearSVR",
        defaults=lambda shape: {} if shape.classes else {"loss": "squared_epsilon_insensitive"},
        space={"C": Span(1e-3, 100.0)},
        cost=Cost("linear_svm", _each_output),
        max_rows=200_000,
        scales_target=True,
        monotone=BY_SIGNS,
        complexity=2,
        charts=("coefficients",),
    ),
    Method(
        "erm",
        "A linear model from the loss, penalty and solver of your choice.",
        **for_both("mlalgos.erm.estimators.ERM{}"),
        space={"alpha": Span(1e-6, 1.0)},
        cost=Cost("erm", _iterative),
        max_rows=200_000,
        precise=True,
        scales_target=True,
        complexity=2,
        charts=("coefficients",),
        loss_curve=attrgetter("loss_curve_"),
        refusal=methodcaller("refusal"),
    ),
)
