"""Trees, and ensembles of them."""

from math import log2
from operator import attrgetter, methodcaller

from mlalgos.catalogue.method import Cost, Method, Params, Shape, Span, Work, for_both
from mlalgos.trees.lightgbm_names import names_an_objective, settable_names
from mlalgos.trees.rounds import most_rounds

MANY_CLASSES = 8  # boosting grows a tree for each, and from about here falls behind a network


def _tree_sample(rows: int) -> int:
    """A capped sample makes a forest on many rows several times faster, and on noisy ones better."""
    return min(rows, 3_500 + rows // 8, 15_000)


def _tree_defaults(shape: Shape) -> Params:
    # As in rpart, a split must earn a share of the root's impurity; more rows can justify smaller gains.
    alpha = shape.impurity * min(0.01, max(2e-4, 4 / shape.rows))
    return {"ccp_alpha": alpha, "min_impurity_decrease": alpha / 8, "min_samples_leaf": max(1, shape.rows // 2000)}


def _forest_defaults(shape: Shape) -> Params:
    sample, leaf = _tree_sample(shape.rows), 2 if shape.rows < 15_000 else 3
    large = {"bootstrap": True, "max_samples": sample, "min_samples_leaf": leaf} if sample < shape.rows else {}
    many_classes = {"max_leaf_nodes": max(64, 20_000 // shape.classes)} if shape.classes > 20 else {}
    features = "sqrt" if shape.classes else min(0.5, 30 / shape.width)
    return {"n_estimators": 100, "max_features": features, **large, **many_classes}


def _forest(shape: Shape, params: Params) -> Work:
    rows, share = params.get("max_samples"), params["max_features"]
    rows = shape.rows if rows is None else _tree_sample(shape.rows)
    tried = shape.width * share if isinstance(share, float) else shape.width**0.5
    trees = params["n_estimators"]
    sorting = trees * rows * log2(rows + 1) * (1 + shape.classes / 30)
    return {"trees": trees, "rows": trees * shape.rows, "sorting": sorting, "splits": sorting * tried}


def _larger_forest(shape: Shape, params: Params) -> Params:
    if params["n_estimators"] >= 300:
        return {}
    whole = {"max_samples": None, "min_samples_leaf": 2} if shape.rows <= 60_000 and "max_samples" in params else {}
    return {"n_estimators": 300 if not whole else 200, **whole}


def _smaller_steps(shape: Shape, params: Params) -> Params:
    rate = params["learning_rate"]
    return {"learning_rate": round(rate / 3, 4)} if rate >= 0.025 and not params.get("n_estimators") else {}


def _lightgbm_defaults(shape: Shape) -> Params:
    # After Holzmüller et al. 2024, with larger steps where rows or classes make each one dear.
    effort = shape.cells * shape.outputs
    rate = 0.04 if effort < 4e5 else 0.07 if effort < 4e6 else 0.12
    leaf = max(2, min(20, shape.rows // 20)) if shape.classes else 5
    share = min(0.7, 150 / shape.width)
    coarse = {"max_bin": 63, "learning_rate": max(rate, 0.1)} if shape.classes >= MANY_CLASSES else {}
    return {"learning_rate": rate, "min_child_samples": leaf, "colsample_bytree": share, **coarse}


def _boosting(shape: Shape, params: Params) -> Work:
    rounds = (4 + shape.rows**0.5 / 12) / params["learning_rate"] * (1 if shape.classes else 3)
    leaves = min(params.get("num_leaves", 31), shape.rows / 2 / params.get("min_child_samples", 20) + 1)
    columns = (shape.width + params.get("crosses", 0) + params.get("rotations", 0)) * params.get("colsample_bytree", 1)
    rounds = min(rounds * (1.7 if params.get("extra_trees") else 1), most_rounds(params["learning_rate"]))
    trees, crossed = rounds * shape.outputs * (1.1 if shape.rows < 5000 else 0.9), bool(params.get("crosses"))
    return {
        "crosses": crossed,
        "crossed_pairs": crossed * min(shape.width, 64) ** 2,
        "binning": shape.cells,
        "bundling": shape.cells * shape.width,
        "rows": trees * shape.rows,
        "cells": trees * shape.rows * columns,
        "leaves": trees * leaves,
        "histograms": trees * leaves * columns,
        "cache_misses": trees * shape.width**2,  # on thousands of columns, the histograms leave the processor's cache
    }


def _forest_scoring(shape: Shape, params: Params) -> float:
    return 0.08 * params["n_estimators"]


def _boosting_scoring(shape: Shape, params: Params) -> float:
    return 1 + 1e-4 * _boosting(shape, params)["leaves"]


_FOREST_SPACE = {"max_features": Span(0.1, 0.9, log=False), "min_samples_leaf": Span(2, 20)}

ENTRIES = (
    Method(
        "tree",
        "One pruned tree, when you want rules that a person can follow.",
        **for_both("sklearn.tree.DecisionTree{}"),
        defaults=_tree_defaults,
        space={"max_depth": Span(2, 16), "min_samples_leaf": Span(1, 50)},
        encoding="onehot",
        cost=Cost("tree", lambda shape, params: {"sorting": shape.cells * log2(shape.rows + 1)}),
        monotone="monotonic_cst",
        complexity=2,
        charts=("tree",),
    ),
    Method(
        "bagging",
        "Full trees on bootstrap samples, when a few columns carry the signal.",
        **for_both("mlalgos.trees.forests.RandomForest{}"),
        defaults=lambda shape: {**_forest_defaults(shape), "n_estimators": 50, "max_features": 1.0},
        space={"min_samples_leaf": Span(1, 20)},
        encoding="codes",
        cost=Cost("bagging", _forest),
        max_width=2_000,
        monotone="monotonic_cst",
        complexity=7,
    ),
    Method(
        "random_forest",
        "A sound default that needs no tuning.",
        **for_both("mlalgos.trees.forests.RandomForest{}"),
        defaults=_forest_defaults,
        space=_FOREST_SPACE,
        slower=_larger_forest,
        encoding="codes",
        cost=Cost("random_forest", _forest),
        scoring=_forest_scoring,
        averaged=True,
        monotone="monotonic_cst",
        complexity=7,
    ),
    Method(
        "extra_trees",
        "A faster, smoother forest; often the better one on measurements.",
        **for_both("mlalgos.trees.forests.ExtraTrees{}"),
        defaults=_forest_defaults,
        space=_FOREST_SPACE,
        slower=_larger_forest,
        encoding="codes",
        cost=Cost("extra_trees", _forest),
        scoring=_forest_scoring,
        averaged=True,
        monotone="monotonic_cst",
        complexity=7,
    ),
    Method(
        "adaboost",
        "Small trees that each attend to the last one's mistakes. For clean labels.",
        **for_both("mlalgos.trees.forests.adaboost"),
        space={"n_estimators": Span(30, 300), "learning_rate": Span(0.05, 1.0), "max_depth": Span(1, 6)},
        cost=Cost("adaboost"),
        max_rows=30_000,
        max_width=2_000,
        complexity=7,
    ),
    Method(
        "gradient_boosting",
        "scikit-learn's histogram boosting, as a second opinion beside lightgbm.",
        **for_both("mlalgos.trees.forests.HistogramBoosting{}"),
        defaults=lambda shape: {
            "learning_rate": 0.1,
            "max_iter": 500,
            "early_stopping": True,
            "min_samples_leaf": max(2, min(20, shape.rows // 20)),
            "l2_regularization": 1.0,
        },
        space={"learning_rate": Span(0.02, 0.2), "max_leaf_nodes": Span(4, 128)},
        encoding="codes",
        cost=Cost("gradient_boosting", _boosting),
        max_width=2_000,
        averaged=True,
        monotone="monotonic_cst",
        complexity=8,
    ),
    Method(
        "lightgbm",
        "Boosted trees: most often the best single model, and fast on large tables.",
        **for_both("mlalgos.trees.boosting.LightGBM{}"),
        defaults=_lightgbm_defaults,
        space={
            "num_leaves": Span(4, 128),
            "min_child_samples": Span(2, 100),
            "colsample_bytree": Span(0.15, 1.0),
            "reg_lambda": Span(0.01, 30.0),
            "extra_trees": (False, True),
        },
        slower=_smaller_steps,
        encoding="codes",
        more_keys=settable_names,
        cost=Cost("lightgbm", _boosting),
        scoring=_boosting_scoring,
        # An objective such as Poisson's needs the target in its own units.
        scales_target=lambda params: not names_an_objective(params),
        averaged=True,
        monotone="monotone",
        complexity=8,
        refusal=methodcaller("refusal"),
        loss_curve=attrgetter("loss_curve_"),
        rounds=lambda trees: {"n_estimators": trees.rounds_} if trees.loss_curve_ else {},
        time_limited=attrgetter("time_limited_"),
    ),
    Method(
        "catboost",
        "Boosted symmetric trees: slower than lightgbm, and sometimes better.",
        **for_both("mlalgos.trees.catboost.CatBoost{}"),
        defaults={"learning_rate": 0.08},
        space={"depth": Span(3, 8), "l2_leaf_reg": Span(1.0, 30.0)},
        slower=_smaller_steps,
        encoding="codes",
        cost=Cost("catboost", _boosting),
        scales_target=True,
        averaged=True,
        complexity=8,
        extra="catboost",
    ),
)
