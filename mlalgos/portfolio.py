"""Where the default search starts: strong, varied configurations, in order of expected gain for their cost.

To add a model to the search, give it an entry in the catalogue and a row in `PORTFOLIO`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mlalgos.catalogue import MODELS
from mlalgos.catalogue.classical import EXACT_KERNEL_ROWS
from mlalgos.catalogue.ensembles import MANY_CLASSES
from mlalgos.catalogue.method import Encoding, Params, Shape
from mlalgos.catalogue.representations import widened

# Whether resampling and reducing help is asked of these two: on the quickest model, and on this one given time.
ABLATED_RESAMPLER, ABLATED_REDUCER, ABLATED_MODEL = "smote", "pca", "lightgbm"
# Among thousands of columns most models do badly, and slowly, so all but the required ones get the best few.
WIDE_COLUMNS, KEPT_COLUMNS = 1_000, 100
WIDE_REDUCER, WIDE_SETTINGS = "filter", {"k": KEPT_COLUMNS}
# Under a time limit, the rows are sampled until this model can finish.
SAMPLED_FOR = "lightgbm"
# Stands in for a slow winner on unseen groups and later rows. Few rounds of deep trees can learn a group by heart.
STAND_IN_MODEL = "lightgbm"
STAND_IN_SETTINGS = {"n_estimators": 20, "learning_rate": 0.25, "num_leaves": 40, "min_child_samples": 4, "max_bin": 63}
# The same model, beside the quickest one, looks for a change of rule.
WATCHING_SETTINGS = {"n_estimators": 50, "learning_rate": 0.15, "num_leaves": 15, "max_bin": 63}
# And learns from the members of a blend. Large leaves keep it from telling the folds apart.
STACKING_MODEL = "lightgbm"
STACKING_SETTINGS = {"n_estimators": 150, "learning_rate": 0.04, "min_child_samples": 60, "colsample_bytree": 0.8}


@dataclass(frozen=True)
class Problem:
    """What the portfolio knows of the training rows."""

    shape: Shape
    imbalanced: bool = False
    skewed: bool = False  # a target that is never negative and has a long right tail
    has_text: bool = False
    has_codes: bool = False  # that bear on the target
    representations: tuple[str, ...] = ()  # those that a row is given, unless it is plain

    @property
    def small(self) -> bool:
        return self.shape.rows <= EXACT_KERNEL_ROWS


@dataclass(frozen=True)
class Row:
    """A configuration, and its turn on each kind of table: lower is sooner, and None is never."""

    model: str
    small: int | None
    large: int | None
    many_classes: int | None
    settings: Params | Callable[[Problem], Params] = field(default_factory=dict)
    encoding: Encoding | None = None  # in place of the model's own
    when: Callable[[Problem], bool] = lambda problem: True
    log_target: bool = False
    codes: bool = False  # it is given the representation of codes too
    plain: bool = False  # it is given none

    def turn(self, problem: Problem) -> int | None:
        method = MODELS[self.model]
        if not method.path(problem.shape.classes > 0) or not method.installed or not self.when(problem):
            return None
        if self.codes and not problem.has_codes:
            return None
        if problem.shape.classes >= MANY_CLASSES:
            return self.many_classes
        return self.small if problem.small else self.large

    def params(self, problem: Problem) -> Params:
        shown = replace(problem, shape=widened(problem.shape, self.representations(problem)))
        return self.settings(shown) if callable(self.settings) else self.settings

    def representations(self, problem: Problem) -> tuple[str, ...]:
        return () if self.plain else ("codes",) * self.codes + problem.representations


def _small(problem: Problem) -> bool:
    return problem.small


def _has_text(problem: Problem) -> bool:
    return problem.has_text


def _represented_without_words(problem: Problem) -> bool:
    """Among a thousand word counts the plain trees are slow, and far behind."""
    return bool(problem.representations) and not problem.has_text


def _mostly_unlabelled(problem: Problem) -> bool:
    """With fewer, they could add little to what the labelled rows show."""
    return problem.shape.unlabelled >= problem.shape.rows / 2


def _skewed(problem: Problem) -> bool:
    return problem.skewed


def _moderate(problem: Problem) -> bool:
    """Past this a Gaussian process sees too small a share of the rows to keep up with the trees."""
    return problem.shape.rows <= 80_000


def _moderate_classification(problem: Problem) -> bool:
    return problem.shape.classes > 0 and _moderate(problem)


def _usual_rate(problem: Problem) -> float:
    return MODELS["lightgbm"].settings(problem.shape, {})["learning_rate"]


def _few_columns(problem: Problem) -> dict[str, float]:
    return {"colsample_bytree": round(min(0.4, 100 / problem.shape.width), 3)}


def _ordinal(problem: Problem) -> Params:
    """Every row in every tree, and levels in the order of their mean target: quick, and unlike the default."""
    trees = {"categorical": (), "subsample": 1.0, "num_leaves": 24, "min_child_samples": 8}
    return {**_few_columns(problem), **trees, "learning_rate": round(max(_usual_rate(problem), 0.06), 3)}


def _randomised(problem: Problem) -> Params:
    return {
        **_few_columns(problem),
        "extra_trees": True,
        "min_child_samples": 3,
        "overshoot": 1.6,
        "crosses": 20,
        "num_leaves": 16 if problem.small else 31,
        "learning_rate": round(_usual_rate(problem) * (1.25 if problem.shape.rows < 2_000 else 2), 3),
    }


def _rotated(problem: Problem) -> Params:
    return {"rotations": 6, **_randomised(problem)}


def _crossed(problem: Problem) -> Params:
    leaves = 20 if problem.small else 40 if problem.shape.classes else 100
    return {"crosses": 20, "num_leaves": leaves, **_few_columns(problem)}


def _among_means(problem: Problem) -> Params:
    """Random cuts, since the best cut of a noisy mean target is mostly luck."""
    trees = {"categorical": (), "extra_trees": True, "min_child_samples": 10, "overshoot": 1.3}
    return {**trees, "colsample_bytree": round(min(0.5, 50 / problem.shape.width), 3), "learning_rate": 0.05}


def _shallow(problem: Problem) -> Params:
    return {"num_leaves": 12, **_few_columns(problem)}


def _deep(problem: Problem) -> Params:
    return {
        **_randomised(problem),
        "num_leaves": 200,
        "colsample_bytree": round(min(0.6, 100 / problem.shape.width), 3),
    }


def _shallow_among_means(problem: Problem) -> Params:
    return {**_among_means(problem), "num_leaves": 7, "learning_rate": 0.06}


def _deep_among_means(problem: Problem) -> Params:
    share = round(min(0.3, 25 / problem.shape.width), 3)
    return {**_among_means(problem), "num_leaves": 100, "colsample_bytree": share, "learning_rate": 0.03}


def _larger_leaves(problem: Problem) -> Params:
    """Larger leaves rank the rows that are far from any rare one, where pure leaves give them all zero."""
    share = round(min(0.4, 20 / problem.shape.width), 3)
    return {"criterion": "entropy", "min_samples_leaf": 3, "max_features": share} if problem.imbalanced else {}


_LOGIT = {"objective": "evidence", "warp": 0.0, "mix": 0.0, "steps": 30, "link": "logit", "max_rows": 2_500}
_SMOOTH = {"objective": "evidence", "mix": 1.0}

# A row is passed over where its model does not suit the task. The first two turns, the quickest model and the
# likeliest winner, are always tried; the rest as the budget allows.
# fmt: off
PORTFOLIO = (
    #   model               small large many classes
    Row("logistic",         10,   10,   10),
    Row("ridge",            10,   10,   None),
    Row("lightgbm",         20,   20,   100),
    Row("lightgbm",         23,   23,   85,   _among_means, codes=True),
    Row("logistic",         26,   26,   26,   {"C": 0.01}, codes=True),
    Row("ridge",            26,   26,   None, codes=True),
    Row("naive_bayes",      30,   30,   30,   when=_has_text, plain=True),
    Row("lightgbm",         35,   35,   None, when=_represented_without_words, plain=True),
    Row("lightgbm",         40,   40,   None, _ordinal),
    Row("self_training",    44,   115,  44,   when=_mostly_unlabelled),
    Row("self_training",    45,   125,  45,   {"base": "logistic"}, when=_mostly_unlabelled),
    Row("self_training",    55,   145,  55,   {"base": "extra_trees"}, when=_mostly_unlabelled),
    Row("gaussian_process", 50,   50,   40,   when=_moderate),
    Row("lightgbm",         60,   90,   90,   _rotated),
    Row("logistic",         70,   70,   110,  {"C": 0.1}, encoding="bent"),
    Row("ridge",            70,   70,   None, encoding="bent"),
    Row("lightgbm",         80,   60,   None, _crossed),
    Row("gaussian_process", 90,   130,  80,   _LOGIT, encoding="ranked", when=_moderate_classification),
    Row("gaussian_process", 100,  None, 70,   _SMOOTH, when=_small),
    Row("lightgbm",         110,  100,  None, _shallow, log_target=True, when=_skewed),
    Row("extra_trees",      120,  110,  60,   _larger_leaves),
    Row("lda",              130,  120,  50),
    Row("periodic_network", 140,  80,   20),
    Row("lightgbm",         150,  140,  None, _randomised),
    Row("svm",              160,  None, 120,  {"C": 2.0}, encoding="ranked", when=_small),
    Row("random_forest",    170,  150,  130,  {"min_samples_leaf": 3}),
)
# For a search against the clock, once the rows above have had their turn. Each errs in another way than they do.
LATER = (
    Row("catboost",         10,   10,   None),
    Row("lightgbm",         20,   20,   None, _deep),
    Row("lightgbm",         30,   30,   None, _deep_among_means, codes=True),
    Row("periodic_network", 40,   40,   40,   {"dropout": 0.25, "frequency": 0.1}, codes=True),
    Row("extra_trees",      50,   50,   50,   {"min_samples_leaf": 3}, codes=True),
    Row("lightgbm",         60,   60,   None, _shallow_among_means, codes=True),
    Row("catboost",         70,   70,   None, codes=True),
    Row("periodic_network", 80,   80,   20,   {"frequency": 0.1}, encoding="ranked"),
    Row("knn",              90,   90,   90,   {"weights": "distance"}, encoding="ranked"),
    Row("mlp",              100,  100,  30,   encoding="ranked"),
)
# fmt: on


def rows_for(problem: Problem, later: bool = False) -> list[Row]:
    """The rows that apply, in their turn."""
    turns = [(turn, row) for row in (LATER if later else PORTFOLIO) if (turn := row.turn(problem)) is not None]
    return [row for _, row in sorted(turns, key=lambda pair: pair[0])]
