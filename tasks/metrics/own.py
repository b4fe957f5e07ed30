"""The user's own metric: a function of the truth and the predictions, named as `MODULE:FUNCTION`."""

import inspect
import re
import warnings
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from schemas.columns import Target
from schemas.errors import InputError, first_line
from tasks.metrics.definitions import Array, Metric, Predictions, Scored, Tally, built_in_names
from tasks.model.user_code import find_user_code
from tasks.model.user_features import where_raised
from tasks.preprocessing.sampling import sample_rows

_TRIED_ROWS = 2_000
_WANTS_PROBABILITIES = re.compile("prob|score", re.IGNORECASE)  # as scikit-learn names that argument


def is_own_metric(name: str | None) -> bool:
    return ":" in (name or "")


def own_metric_name(path: str) -> str:
    """Never that of a built-in metric, whose scores are reported beside it."""
    name = re.split("[:.]", path)[-1].lower()
    return f"own_{name}" if name in built_in_names() else name


def own_metric_version(path: str) -> str:
    return find_user_code(_load(path)).digest


def _load(path: str) -> Callable[..., Any]:
    try:
        function = resolve_name(path)
        inspect.signature(function).bind_partial(None, None)
    except Exception as error:  # importing runs the user's module
        raise InputError(
            f"Cannot use the metric {path!r} ({first_line(error)}). Name a function of (y_true, y_pred) as "
            "my_module:my_function."
        ) from None
    return function


class _Call:
    """Hands predictions to the function in the form that its signature asks for."""

    def __init__(self, path: str, target: Target) -> None:
        self.path, self.function, self._target = path, _load(path), target
        names = list(inspect.signature(self.function).parameters)
        self.takes_weights = "sample_weight" in names
        self._probabilities = bool(_WANTS_PROBABILITIES.search("".join(names[1:2])))

    def arguments(self, p: Predictions, rows: Any) -> dict[str, Array]:
        if self._target.task == "regression":
            truth, answers = p.y[rows], p.values[rows]
        elif self._target.task == "binary":
            truth, answers = p.y[rows], p.values[rows, 1] if self._probabilities else p.labels[rows]
        else:
            labels = np.array(self._target.values)
            truth, answers = labels[p.y[rows]], p.values[rows] if self._probabilities else labels[p.labels[rows]]
        return {"truth": truth, "answers": answers} | ({} if p.weights is None else {"sample_weight": p.weights[rows]})

    def __call__(self, truth: Array, answers: Array, **weights: Array) -> float:
        with warnings.catch_warnings(action="ignore"):  # each would come again for hundreds of resamples
            return float(self.function(truth, answers, **weights))

    def failure(self, error: Exception) -> InputError:
        place = where_raised(error, [re.split("[:.]", self.path)[0]], {})
        return InputError(f"The metric {self.path!r} failed{place}: {first_line(error)}.")


def own_metric(path: str, target: Target, y: Array, weights: Array | None) -> Metric:
    """`y` and `weights` are the training rows', on which the function is tried."""
    call = _Call(path, target)
    if weights is not None and not call.takes_weights:
        raise InputError(f"Under --weight, the metric {path!r} needs an argument named sample_weight.")

    def tally(p: Predictions, rows: Any, coarse: bool) -> Tally:
        arguments = call.arguments(p, rows)
        places = np.arange(len(arguments["truth"]))

        def score(copies: Array) -> float:
            drawn = np.repeat(places, copies.astype(int))
            try:
                return call(**{name: array[drawn] for name, array in arguments.items()})
            except ValueError, ZeroDivisionError:
                return np.nan  # as on a resample that lacks a class
            except Exception as error:
                raise call.failure(error) from None

        return Tally(places[None], np.ones(1), places.shape, score)

    sign = _direction(call, len(target.labels), y, weights)
    return Metric(own_metric_name(path), tally, lambda t: t[0], sign, (-np.inf, np.inf), "the function gave no number")


def _direction(call: _Call, classes: int, y: Array, weights: Array | None) -> int:
    """As the function declares; or else the way in which right answers differ from wrong ones."""
    rows = sample_rows(y, classes, _TRIED_ROWS, 0)
    y, weights = y[rows], None if weights is None else weights[rows]
    wrong = (y + 1) % classes if classes else np.sort(y)[::-1][y.argsort().argsort()]
    scores = []
    for answers in (y, wrong):
        values = 0.9 * np.eye(classes)[answers] + 0.1 / classes if classes else answers
        try:
            scores.append(call(**call.arguments(Scored(y, values, values, answers, weights), np.arange(len(y)))))
        except Exception as error:
            raise call.failure(error) from None
    if (declared := getattr(call.function, "greater_is_better", None)) is not None:
        return 1 if declared else -1
    if np.isnan(scores).any() or np.isclose(scores[0], scores[1]):
        raise InputError(
            f"The metric {call.path!r} gives right answers {scores[0]:g} and wrong ones {scores[1]:g}, which does not "
            f"tell its direction. After its definition, write: {call.path.partition(':')[2]}.greater_is_better = True "
            "(or False)"
        )
    return 1 if scores[0] > scores[1] else -1
