"""The user's own estimators, given as objects or by import path."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from mlalgos.catalogue.method import Method, Params
from schemas.errors import InputError
from tasks.model.user_code import UserCode, find_user_code


@dataclass(frozen=True)
class OwnModel:
    name: str
    estimator: Any = field(repr=False, compare=False)
    code: UserCode

    @property
    def method(self) -> Method:
        """What is assumed in place of an entry. `loss_curve_` is scikit-learn's name for it."""
        return Method(
            self.name,
            "",
            classifier=self.name,
            regressor=self.name,
            cost=lambda shape, params: 1e-6 * shape.cells,
            loss_curve=lambda estimator: getattr(estimator, "loss_curve_", ()),
        )

    def build(self, seed: int, params: Params) -> Any:
        from sklearn.base import clone

        estimator = clone(self.estimator, safe=False)
        unseeded = getattr(estimator, "random_state", 0) is None
        if params := {**({"random_state": seed} if unseeded else {}), **params}:
            estimator.set_params(**params)
        return estimator


def is_own(model: Any) -> bool:
    return not isinstance(model, str) or "." in model or ":" in model


def own_name(model: Any) -> str:
    if isinstance(model, str):
        return model.replace(":", ".").rpartition(".")[2]
    return model.__name__ if isinstance(model, type) else type(model).__name__


def load_own(model: Any) -> OwnModel:
    try:
        found = resolve_name(model) if isinstance(model, str) else model
        estimator = found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found
    except Exception as error:
        raise InputError(
            f"Cannot make the model {model!r}: {error}. Give an import path such as my_module:MyModel."
        ) from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"The model {model!r} has no fit and predict methods. Give a scikit-learn estimator.")
    return OwnModel(own_name(model), estimator, find_user_code(estimator))
