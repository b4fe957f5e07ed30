"""Where a search starts: strong, varied configurations, in order of expected gain for their cost."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlalgos.catalogue import MODELS
from mlalgos.catalogue.classical import EXACT_KERNEL_ROWS
from mlalgos.catalogue.ensembles import MANY_CLASSES
from mlalgos.catalogue.method import Encoding, Shape
from schemas.limits import RARE_SHARE
from schemas.settings import Settings
from tasks.training.candidates import Candidate, Step, named_grid, variants
from tasks.training.fold_fitter import FoldFitter

_PROCESS_ROWS = 80_000  # past this its sample is too small a share to keep up with the trees
_WIDE, _KEPT_COLUMNS = 1_000, 100


def _entry(model: str, encoding: Encoding | None = None, /, **params: Any) -> Candidate:
    return Candidate(Step(model, params), encoding=encoding)


def _imbalanced(fitter: FoldFitter) -> bool:
    return fitter.rows.classes > 0 and np.bincount(fitter.rows.y).min() < RARE_SHARE * len(fitter.rows.y)


def _likeliest_winner(shape: Shape) -> str:
    return "periodic_network" if shape.classes >= MANY_CLASSES else "lightgbm"


def _configurations(fitter: FoldFitter, shape: Shape) -> list[Candidate]:
    y, classes = fitter.rows.y, fitter.rows.classes
    linear, small = "logistic" if classes else "ridge", shape.rows <= EXACT_KERNEL_ROWS
    rate = MODELS["lightgbm"].settings(shape, {})["learning_rate"]
    share = {"colsample_bytree": round(min(0.4, 100 / shape.width), 3)}
    randomised = share | {"extra_trees": True, "min_child_samples": 3, "overshoot": 1.6, "crosses": 20}
    randomised |= {
        "num_leaves": 16 if small else 31,
        "learning_rate": round(rate * (1.25 if shape.rows < 2_000 else 2), 3),
    }
    crossed = _entry("lightgbm", crosses=20, num_leaves=20 if small else 40 if classes else 100, **share)
    rotated = _entry("lightgbm", rotations=6, **randomised)
    # Every row in every tree, and levels in the order of their mean target: quick, and unlike the default.
    ordinal = share | {"categorical": (), "subsample": 1.0, "num_leaves": 24, "min_child_samples": 8}
    ordinal |= {"learning_rate": round(max(rate, 0.06), 3)}
    skewed = not classes and y.min() >= 0 and y.mean() > np.median(y) + 0.15 * y.std()
    sharp = [_entry("gaussian_process")] if shape.rows <= _PROCESS_ROWS else []
    plain = {"objective": "evidence", "warp": 0.0, "mix": 0.0, "steps": 30, "link": "logit", "max_rows": 2_500}
    smooth = [_entry("gaussian_process", "ranked", **plain)] if classes and sharp else []
    smooth += [_entry("gaussian_process", objective="evidence", mix=1.0)] if small else []
    bent = _entry(linear, "bent", **({"C": 0.1} if classes else {}))
    # Larger leaves rank the rows that are far from any rare one, where pure leaves give them all zero.
    graded = {"criterion": "entropy", "min_samples_leaf": 3, "max_features": round(min(0.4, 20 / shape.width), 3)}
    forest = _entry("extra_trees", **(graded if _imbalanced(fitter) else {}))
    network, bayes = _entry("periodic_network"), [_entry("naive_bayes")] if fitter.featurizer.texts and classes else []
    last = [*([_entry("svm", "ranked", C=2.0)] if small else []), _entry("random_forest", min_samples_leaf=3)]
    if _likeliest_winner(shape) == network.model.name:
        boosted = [rotated, _entry("lightgbm")]
        return [_entry(linear), network, *bayes, *sharp, _entry("lda"), forest, *smooth[::-1], *boosted, bent, *last]
    return [
        _entry(linear),
        _entry("lightgbm"),
        *bayes,
        _entry("lightgbm", **ordinal),
        *([*sharp, rotated, bent, crossed, *smooth] if small else [*sharp, crossed, bent, network, rotated]),
        *([replace(_entry("lightgbm", num_leaves=12, **share), log_target=True)] if skewed else []),
        forest,
        *([_entry("lda")] if classes else []),
        *([network] if small else smooth),
        _entry("lightgbm", **randomised),
        *last,
    ]


def initial_candidates(
    fitter: FoldFitter, settings: Settings
) -> tuple[list[Candidate], list[Candidate], list[Candidate]]:
    """The candidates that must be tried; those that follow as the budget allows; and the dearer ablations of SMOTE
    and PCA, which seldom win and so wait until the leaders have finished."""
    classification = fitter.rows.classes > 0
    entries = _configurations(fitter, fitter.shape)
    if len(fitter.featurizer.names) > _WIDE and not settings.reducers:
        # Among thousands of columns most models drown, and slowly. The required candidates still see them all.
        [kept, *_] = variants("filter", settings, None, classification)
        kept, narrow = Step("filter", {"k": _KEPT_COLUMNS} | kept.params), replace(fitter.shape, width=_KEPT_COLUMNS)
        entries = [replace(entry, reducer=kept) for entry in _configurations(fitter, narrow)]
    models = settings.models or [entries[0].model.name, _likeliest_winner(fitter.shape)]
    named = named_grid(settings, classification, models)
    plain = [c for c in named if c.resampler.name == c.reducer.name == "none" and not c.method.columns]
    ablations = []
    # The quickest model answers for SMOTE and PCA on any table; the strongest does too where there is time.
    for candidate in [*plain[:1], *(c for c in plain[1:] if c.model.name == "lightgbm")][:2]:
        if _imbalanced(fitter) and not settings.resamplers:
            ablations += [replace(candidate, resampler=step) for step in variants("smote", settings, None, True)]
        if not settings.reducers:
            ablations += [replace(candidate, reducer=step) for step in variants("pca", settings, None, True)]
    required = [ablation for ablation in ablations if ablation.model == plain[0].model]

    allowed = {candidate.model.name for candidate in named if candidate.own is None}
    optional = [
        replace(entry, model=Step(name, entry.model.params | step.params), multiclass=settings.multiclass)
        for entry in entries
        if (name := entry.model.name) in allowed or not settings.models
        for step in variants(name, settings, entry.method, classification)
    ]
    return [*named, *required], optional, [ablation for ablation in ablations if ablation not in required]
