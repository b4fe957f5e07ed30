"""What a catalogue entry declares."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any, Literal

from mlalgos.catalogue.coefficients import SECONDS

Encoding = Literal["raw", "codes", "onehot", "scaled", "ranked", "bent"]
ModelChart = Literal[
    "tree", "coefficients", "coefficient_intervals", "fitted_line", "ridge_path", "lasso_path", "boundaries", "variance"
]
Params = Mapping[str, Any]
Work = dict[str, float]
BY_SIGNS = "signs"  # of a linear model's coefficients


@dataclass(frozen=True)
class Contents:
    """How many columns of each kind a table has for the representations to work on."""

    codes: int = 0  # categories, and whole numbers that repeat
    texts: int = 0  # names too
    words_a_row: float = 0
    counted_words: int = 0  # the columns of the codes that count one word each
    embedded: int = 0
    dates: int = 0
    places: int = 0


@dataclass(frozen=True)
class Shape:
    """The rows that a method is about to be fitted on."""

    rows: int
    width: int
    classes: int = 0  # 0 for regression
    impurity: float = 1.0  # the target's Gini index or variance
    categorical: tuple[int, ...] = ()
    words: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    seed: int = 0
    seconds: float | None = None  # for one fit, under a time limit
    contents: Contents = Contents()
    unlabelled: int = 0  # further rows, whose target is blank
    monotone: tuple[int, ...] = ()  # 1, -1 or 0 for each column; empty where no direction is promised

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def cells(self) -> int:
        return self.rows * self.width


@dataclass(frozen=True)
class Span:
    """A range to search: whole numbers if its ends are."""

    low: float
    high: float
    log: bool = True


@dataclass(frozen=True)
class Cost:
    """Seconds as a fixed part plus amounts of work, each times a coefficient that benchmarks/costs.py can fit."""

    name: str  # its row of the coefficients
    work: Callable[[Shape, Params], Work] = lambda shape, params: {"cells": shape.cells}

    def terms(self, shape: Shape, params: Params) -> Work:
        return {"fixed": 1, **self.work(shape, params)}

    def __call__(self, shape: Shape, params: Params) -> float:
        return sum(SECONDS[self.name][term] * amount for term, amount in self.terms(shape, params).items())


@dataclass(frozen=True)
class Method:
    name: str
    use: str
    # Import paths of classes or factories. Resamplers count as classifiers; reducers usually serve both.
    classifier: str | None = None
    regressor: str | None = None
    defaults: Params | Callable[[Shape], Params] = field(default_factory=dict)
    space: Mapping[str, Span | tuple[Any, ...]] = field(default_factory=dict)
    # From its settings to those that take a few times as long and tend to err less; none, where it has gone far enough.
    slower: Callable[[Shape, Params], Params] = lambda shape, params: {}
    encoding: Encoding = "scaled"
    # Rough seconds on one core for one fit and its predictions: a guess, or a `Cost` with fitted coefficients.
    cost: Callable[[Shape, Params], float] = lambda shape, params: 2e-8 * shape.cells
    # Rough microseconds to score a row. A member of a blend must earn them.
    scoring: Callable[[Shape, Params], float] = lambda shape, params: 0.5 + 0.01 * shape.width
    # Settings that score faster, for at most that share more of squared error.
    quicker: Callable[[float], Params] = lambda tolerance: {}
    max_rows: int | None = None  # above this, it is fitted on a sample
    max_width: int | None = None  # above this, it is skipped
    binary_only: bool = False
    semi_supervised: bool = False  # its `fit` takes the rows with no label, as `X_unlabelled`
    precise: bool = False  # needs float64
    scales_target: bool | Callable[[Params], bool] = False
    averaged: bool = False  # the fold models are averaged, not refitted
    complexity: int = 5  # from 0, the baseline, to 9
    columns: tuple[str, ...] = ()  # parameters that must name a column
    more_keys: Callable[[], Iterable[str]] = tuple  # the parameters that it takes as `**keywords`
    extra: str | None = None  # the optional dependency that it needs
    keeps_rows: bool = False  # the fitted estimator holds encoded training rows
    monotone: str | None = None  # how it keeps a promised direction: the parameter that takes them, or BY_SIGNS
    acronym: bool = False  # sentences write its name in capitals
    charts: tuple[ModelChart, ...] = ()  # what the report draws of the fitted estimator
    # Of a resampler: roughly the rows that it gives for each that it takes.
    growth: float = 1.0
    weighs_rows: bool = False  # it has `weights(y)` in place of `fit_resample`
    # Asked of the estimator before it is fitted: why its settings cannot work together.
    refusal: Callable[[Any], str | None] = lambda estimator: None
    # Asked of the fitted estimator.
    loss_curve: Callable[[Any], Sequence[float]] = lambda estimator: ()
    rounds: Callable[[Any], dict[str, int]] = lambda estimator: {}  # what early stopping found, as a setting
    time_limited: Callable[[Any], bool] = lambda estimator: False  # whether its `seconds` cut the fit short
    remark: Callable[[Any], str | None] = lambda estimator: None  # for its row of the leaderboard

    @property
    def installed(self) -> bool:
        return self.extra is None or find_spec(self.extra) is not None

    def path(self, classification: bool) -> str | None:
        return self.classifier if classification else self.regressor

    def settings(self, shape: Shape, params: Params) -> dict[str, Any]:
        return {**(self.defaults(shape) if callable(self.defaults) else self.defaults), **params}

    def keys(self, classification: bool) -> list[str]:
        """The hyper-parameters that its signature names."""
        parameters = inspect.signature(resolve_name(str(self.path(classification)))).parameters.values()
        return [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]

    def wants_scaled_target(self, params: Params) -> bool:
        return self.scales_target(params) if callable(self.scales_target) else self.scales_target

    def build(self, shape: Shape, params: Params) -> Any:
        """A new estimator. One that asks for the seed, its time or the kinds of its columns is given them."""
        keys = self.keys(shape.classes > 0)
        offered = {
            "random_state": shape.seed,
            "seconds": shape.seconds,
            "categorical": shape.categorical,
            "words": shape.words,
            "classification": shape.classes > 0,
        }
        settings = self.settings(shape, params)
        settings |= {key: shape.names.index(settings[key]) for key in self.columns}
        if shape.monotone and self.monotone not in (None, BY_SIGNS):
            settings[str(self.monotone)] = list(shape.monotone)
        asked = {key: value for key, value in offered.items() if key in keys}
        return resolve_name(str(self.path(shape.classes > 0)))(**asked | settings)


def for_both(path: str) -> dict[str, Any]:
    """The paths of an entry that classifies and regresses; `{}` stands for Classifier or Regressor."""
    return {"classifier": path.format("Classifier"), "regressor": path.format("Regressor")}
