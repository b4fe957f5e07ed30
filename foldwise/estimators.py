"""The same search as scikit-learn estimators, with no Prefect, MLflow or workspace."""

import pickle
import warnings
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from foldwise.api import InputError
from foldwise.packages import in_this_process
from foldwise.progress import ProgressLines, progress_line
from foldwise.results import Result

_TARGET = "(target)"
_WARNED = ("leak", "identifier", "sentinel", "hidden_group", "hidden_time", "bad_value")
_OF_A_WORKSPACE = {"data", "target", "task", "name", "workspace", "promote", "require", "margin", "force", "notify"}

Names = str | list[Any] | None


class _Search(BaseEstimator):
    def __init__(
        self,
        *,
        models: Names = None,
        resamplers: Names = None,
        reducers: Names = None,
        params: dict[str, dict[str, Any]] | None = None,
        metric: str | None = None,
        exhaustive: bool | None = None,
        folds: int | None = None,
        time_limit: float | None = None,
        positive: Any = None,
        threshold: str | float | None = None,
        drop: Names = None,
        keep: Names = None,
        group: str | None = None,
        time: str | None = None,
        weight: str | None = None,
        monotone: dict[str, str] | None = None,
        features: Any = None,
        jobs: int | None = None,
        seed: int = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.models, self.resamplers, self.reducers, self.params = models, resamplers, reducers, params
        self.metric, self.exhaustive, self.folds, self.time_limit = metric, exhaustive, folds, time_limit
        self.positive, self.threshold, self.drop, self.keep = positive, threshold, drop, keep
        self.group, self.time, self.weight, self.monotone, self.features = group, time, weight, monotone, features
        self.jobs, self.seed, self.options = jobs, seed, options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame keeps its types, and anything else must be numbers."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validate_data(
                self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
            )
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])
        return pd.DataFrame(X).set_axis(list(names), axis=1).reset_index(drop=True)

    def _target(self, y: Any, **checks: Any) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, input_name="y", **checks)

    def _search(self, frame: pd.DataFrame, y: Any, usual: dict[str, Any]) -> None:
        check_consistent_length(frame, y)
        given = {key: value for key, value in self.get_params(deep=False).items() if value is not None}
        given |= given.pop("options", {})
        if strangers := given.keys() & _OF_A_WORKSPACE:
            raise InputError(f"An estimator registers nothing and takes no {min(strangers)!r}. Use foldwise.run.")
        if not hasattr(self, "feature_names_in_"):
            # A matrix comes from an earlier step, which has chosen its columns and given them their meaning.
            usual = usual | {"keep": list(frame.columns), "keep_sentinels": True}
        # Someone who names the models, perhaps inside a grid search, expects those fits and no search around them.
        usual = usual | {"exhaustive": "models" in given and "time_limit" not in given}
        options = {"test_size": 0} | usual | given | {"data": frame.assign(**{_TARGET: y}), "target": _TARGET}
        options["types"] = given.get("types", {}) | usual.get("types", {})
        with in_this_process(), progress_line() as show:
            from schemas.settings import Settings
            from tasks import engine
            from tasks.runtime.progress import LOG

            LOG.addHandler(handler := ProgressLines(show))
            try:
                evaluation = engine.fit(Settings.of(options))
            finally:
                LOG.removeHandler(handler)
        self._model = evaluation.model
        rows = [entry.row.model_dump(mode="json") for entry in evaluation.leaderboard.entries]
        findings = [vars(finding) for finding in (*evaluation.training.data.findings, *evaluation.findings)]
        metric = evaluation.training.scorer.metric.name
        self.result_ = Result(
            {"metric": metric, "leaderboard": rows, "verdict": evaluation.verdict, "findings": findings}
        )
        if evaluation.search.interrupted:
            warnings.warn(str(evaluation.search.ending), stacklevel=3)
        for finding in findings:
            if finding["code"] in _WARNED:
                warnings.warn(finding["message"], stacklevel=3)

    def _outputs(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        with in_this_process():
            return self._model.predict(frame)

    def __getstate__(self) -> dict[str, Any]:
        """The model's classes can be found by name only while Foldwise's packages are in place."""
        state = dict(super().__getstate__())
        if "_model" in state:
            with in_this_process():
                state["_model"] = cloudpickle.dumps(state["_model"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_model" in state:
            with in_this_process():
                state = state | {"_model": pickle.loads(state["_model"])}
        super().__setstate__(state)


class Classifier(ClassifierMixin, _Search):
    """Compares candidates by cross-validation on all of X, and predicts with the winner.

    The keywords are options of `foldwise.run`, and `options` takes any other. As in scikit-learn, `predict` gives the
    likeliest class unless a threshold or costs are given. `result_` holds the leaderboard, the verdict
    and the findings.

    >>> model = foldwise.Classifier(models="logistic,tree").fit(history.drop(columns="status"), history["status"])
    >>> model.classes_.tolist(), model.predict_proba(applicants[model.feature_names_in_].head(3)).shape
    (['bad', 'good'], (3, 2))
    """

    def fit(self, X: Any, y: Any) -> Self:
        frame, y = self._frame(X, reset=True), self._target(y, dtype=None)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class. At least 2 are needed.")
        self._labels = [str(label) for label in self.classes_]
        usual: dict[str, Any] = {"task": "classification", "types": {_TARGET: "categorical"}}
        if len(self.classes_) == 2 and not any(key.startswith("cost") for key in self.options or {}):
            usual["threshold"] = 0.5
        self._search(frame, np.array(self._labels, object)[codes], usual)
        if lost := set(self._labels) - set(self._model.labels):
            raise InputError(f"The class {min(lost)!r} reads as a blank or as another class. Give it another name.")
        return self

    def predict(self, X: Any) -> np.ndarray:
        answers = self._outputs(X)["prediction"]
        return self.classes_[pd.Index(self._labels).get_indexer(self._model.labels)][
            pd.Index(self._model.predictor.target.values).get_indexer(answers)
        ]

    def predict_proba(self, X: Any) -> np.ndarray:
        """In the order of `classes_`."""
        outputs = self._outputs(X)
        return outputs[[f"probability_{label}" for label in self._labels]].to_numpy(float)


class Regressor(RegressorMixin, _Search):
    """Compares candidates by cross-validation on all of X, and predicts with the winner.

    The keywords are options of `foldwise.run`, and `options` takes any other. `result_` holds the leaderboard, the
    verdict and the findings.

    >>> model = foldwise.Regressor(models="ridge").fit(history[["age", "city"]], history["income"])
    >>> model.predict(applicants[["age", "city"]].head(3)).shape
    (3,)
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._search(self._frame(X, reset=True), self._target(y, dtype=float), {"task": "regression"})
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)["prediction"].to_numpy(float)
