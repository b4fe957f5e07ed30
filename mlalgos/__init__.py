"""scikit-learn-compatible estimators, and the catalogue of every method that Foldwise offers."""

from importlib import import_module
from typing import Any

_HOMES = {
    "AutoEncoder": "reduction.extraction",
    "CandidateElimination": "concepts.conjunctions",
    "ClusterResampler": "resampling.cluster",
    "CollaborativeFiltering": "neighbours.collaborative",
    "ERMClassifier": "erm.estimators",
    "ERMRegressor": "erm.estimators",
    "FindS": "concepts.conjunctions",
    "GaussianProcessClassifier": "kernels.gaussian_process",
    "GaussianProcessRegressor": "kernels.gaussian_process",
    "MixedNaiveBayes": "bayes.naive",
    "MixedSMOTE": "resampling.smote",
    "SelfTrainingClassifier": "semi_supervised.self_training",
    "WrapperSelector": "reduction.selection",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Lazily, so that listing the catalogue does not import scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
