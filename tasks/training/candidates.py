"""Candidates: a resampler, a reducer and a model, each with its hyper-parameters."""

import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from mlalgos.catalogue import MODELS, REDUCERS, RESAMPLERS
from mlalgos.catalogue.method import Encoding, Method, Shape
from schemas.errors import InputError, unknown
from schemas.settings import Settings
from tasks.runtime.versions import digest


@dataclass(frozen=True)
class Step:
    name: str
    params: dict[str, Any] = field(default_factory=dict)


NONE = Step("none")


@dataclass(frozen=True)
class Candidate:
    model: Step
    resampler: Step = NONE
    reducer: Step = NONE
    encoding: Encoding | None = None  # in place of the model's own
    log_target: bool = False
    multiclass: str = "native"
    own: Any = field(default=None, repr=False)  # the user's estimator, where the model is not the catalogue's
    own_version: str = ""

    @cached_property
    def key(self) -> str:
        return digest(self)

    @property
    def is_baseline(self) -> bool:
        return self == BASELINE

    @property
    def is_resampled(self) -> bool:
        return self.resampler != NONE

    @property
    def method(self) -> Method:
        if self.own is None:
            return MODELS[self.model.name]
        return Method(
            self.model.name, "", self.model.name, self.model.name, cost=lambda shape, params: 1e-6 * shape.cells
        )

    @property
    def encoded_as(self) -> Encoding:
        wanted = self.encoding or self.method.encoding
        return wanted if self.reducer == NONE or wanted in ("ranked", "bent") else "scaled"

    @property
    def params(self) -> dict[str, Any]:
        """Every setting that departs from the defaults, under flat names."""
        flat = dict(self.model.params) | ({"encoding": self.encoding} if self.encoding else {})
        flat |= {"target": "log"} if self.log_target else {}
        for step in (self.resampler, self.reducer):
            flat |= {f"{step.name}.{key}": value for key, value in step.params.items()}
        return flat | ({"multiclass": self.multiclass} if self.multiclass != "native" else {})

    @property
    def complexity(self) -> float:
        return self.method.complexity + 0.3 * (self.resampler != NONE) + 0.4 * (self.reducer != NONE)

    def shape(self, codes: Shape, dense_width: int) -> Shape:
        """Roughly what the model will be fitted on."""
        rows = codes.rows * {"none": 1, "weights": 1, "under": 0.4}.get(self.resampler.name, 1.8)
        width = codes.width if self.encoded_as in ("raw", "codes") else dense_width
        width += 7 * min(codes.width, 100) if self.encoded_as == "bent" else 0
        width = width if self.reducer == NONE else min(width, 200)
        return replace(codes, rows=min(int(rows) + 1, self.method.max_rows or sys.maxsize), width=width)

    def cost(self, codes: Shape, dense_width: int) -> float:
        """Estimated seconds for one fit."""
        shape, dense = self.shape(codes, dense_width), replace(codes, width=dense_width)
        seconds = self.method.cost(shape, self.method.settings(shape, self.model.params))
        seconds += RESAMPLERS[self.resampler.name].cost(codes, {}) + REDUCERS[self.reducer.name].cost(dense, {})
        encoding = {"raw": 0, "codes": 1e-8 * codes.cells}.get(self.encoded_as, 1.5e-8 * dense.cells)
        return 0.005 + encoding + seconds * (codes.outputs if self.multiclass != "native" else 1)

    def obstacle(self, codes: Shape, dense_width: int) -> str | None:
        """Why this combination is skipped, if it is."""
        method, classification = self.method, codes.classes > 0
        steps = [
            (method, self.model),
            (RESAMPLERS[self.resampler.name], self.resampler),
            (REDUCERS[self.reducer.name], self.reducer),
        ]
        widths = [self.shape(codes, dense_width).width, codes.width, dense_width]
        for (entry, step), width in zip(steps, widths, strict=True):
            if step != NONE and entry.path(classification) is None:
                return f"{step.name} is for {'regression' if classification else 'classification'}"
            if width > (entry.max_width or width):
                return f"{step.name} takes at most {entry.max_width:,} columns, and there are {width:,}"
        if method.binary_only and codes.classes > 2 and self.multiclass == "native":
            return f"{method.name} needs two classes, or --multiclass ovr"
        if unnamed := [key for key in method.columns if self.model.params.get(key) not in codes.names]:
            return f"{method.name} needs a column in use for {' and '.join(f'{method.name}.{key}' for key in unnamed)}"
        if method.columns and self.reducer != NONE:
            return f"{method.name} needs its columns whole, which a reducer would mix"
        estimator = self.estimator(codes)
        if self.resampler.name == "weights":
            from sklearn.utils.validation import has_fit_parameter

            if not has_fit_parameter(estimator, "sample_weight"):
                return f"{method.name} takes no row weights here; the resampler over does the same job"
        return estimator.refusal() if hasattr(estimator, "refusal") else None

    def estimator(self, shape: Shape) -> Any:
        from sklearn.base import clone
        from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

        if self.own is None:
            estimator = self.method.build(shape, self.model.params)
        else:
            estimator = clone(self.own, safe=False)
            unseeded = getattr(estimator, "random_state", 0) is None
            if params := ({"random_state": shape.seed} if unseeded else {}) | self.model.params:
                estimator.set_params(**params)
        if shape.classes > 2 and self.multiclass != "native":
            return (OneVsRestClassifier if self.multiclass == "ovr" else OneVsOneClassifier)(estimator)
        return estimator


BASELINE = Candidate(Step("baseline"))


def check_names(settings: Settings) -> None:
    """Refuse unknown methods. Quick, so that it can run before anything starts."""
    named = [name for name in settings.models if isinstance(name, str) and not _is_import_path(name)]
    for what, names, known in (
        ("model", named, MODELS),
        ("resampler", settings.resamplers, RESAMPLERS),
        ("reducer", settings.reducers, REDUCERS),
    ):
        for name in names:
            if name not in known and name != "all":
                raise unknown(what, str(name), known)
            if name in known and (extra := known[name].extra) and not find_spec(extra):
                raise InputError(f'{name} is an extra. Install it with: pip install ".[{extra}]"')
    methods = [*MODELS, *RESAMPLERS, *REDUCERS, *(_own_name(model) for model in settings.models if model not in named)]
    for name in settings.params.keys() - set(methods):
        raise unknown("method in params:", name, methods)


def key_columns(settings: Settings) -> list[str]:
    """The columns that methods are told to use by name."""
    named = ((MODELS[name], params) for name, params in settings.params.items() if name in MODELS)
    return [str(params[key]) for method, params in named for key in method.columns if key in params]


def named_grid(settings: Settings, classification: bool, models: list[Any]) -> list[Candidate]:
    """Every combination of the models with the named resamplers and reducers, and of their listed settings."""

    def steps(names: list[str], known: dict[str, Method]) -> list[Step]:
        names = _expand(names, known, classification) or ["none"]
        names = names if settings.exhaustive else ["none", *names]
        return [step for name in dict.fromkeys(names) for step in variants(name, settings, known[name], classification)]

    grid = []
    for model in _expand(models, MODELS, classification):
        base = Candidate(Step(model)) if isinstance(model, str) and model in MODELS else _own(model)
        if base != BASELINE:
            method = base.method if base.own is None else None
            grid += [
                replace(base, model=step, resampler=resampler, reducer=reducer, multiclass=settings.multiclass)
                for step in variants(base.model.name, settings, method, classification)
                for resampler, reducer in product(
                    steps(settings.resamplers, RESAMPLERS), steps(settings.reducers, REDUCERS)
                )
            ]
    return grid


def variants(name: str, settings: Settings, method: Method | None, classification: bool) -> list[Step]:
    params = settings.params.get(name, {})
    if params and method is not None and (name == "none" or method.path(classification)):
        valid = [] if name == "none" else method.keys(classification)
        for key in params.keys() - set(valid):
            raise unknown(f"hyper-parameter of {name}:", key, valid)
    choices = [value if isinstance(value, list) and value else [value] for value in params.values()]
    return [Step(name, dict(zip(params, values, strict=True))) for values in product(*choices)]


def _expand(names: list[Any], known: dict[str, Method], classification: bool) -> list[Any]:
    fitting = [name for name, entry in known.items() if name == "none" or entry.path(classification)]
    every = [name for name in fitting if not known[name].extra and not known[name].columns]
    return [one for name in names for one in (every if isinstance(name, str) and name == "all" else [name])]


def _is_import_path(name: str) -> bool:
    return "." in name or ":" in name


def _own_name(model: Any) -> str:
    if isinstance(model, str):
        return model.replace(":", ".").rpartition(".")[2]
    return model.__name__ if isinstance(model, type) else type(model).__name__


def own_versions(settings: Settings) -> list[str]:
    return [
        _own(model).own_version for model in settings.models if not isinstance(model, str) or _is_import_path(model)
    ]


def _own(model: Any) -> Candidate:
    import cloudpickle

    try:
        found = resolve_name(model) if isinstance(model, str) else model
        estimator = found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found
    except Exception as error:
        raise InputError(
            f"Cannot make the model {model!r}: {error}. Give an import path such as my_module:MyModel."
        ) from None
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"The model {model!r} has no fit and predict methods. Give a scikit-learn estimator.")
    parts = [estimator, *(estimator.get_params().values() if hasattr(estimator, "get_params") else [])]
    sources = []
    for name in sorted(
        {part.__module__ if callable(part) and hasattr(part, "__name__") else type(part).__module__ for part in parts}
        - {None}
    ):
        file = getattr(sys.modules.get(name), "__file__", None)
        installed = name.partition(".")[0] in (*sys.stdlib_module_names, "mlalgos", "__main__") or "-packages" in str(
            file
        )
        if file and not installed:
            # The saved model must carry code that no requirement would install.
            cloudpickle.register_pickle_by_value(sys.modules[name])
            sources.append(Path(file).read_bytes())
    # A class from a script or notebook has no file; its pickle holds its code.
    state = cloudpickle.dumps(estimator if not sources else [repr(part) for part in parts])
    return Candidate(Step(_own_name(model)), own=estimator, own_version=digest(state, *sources))
