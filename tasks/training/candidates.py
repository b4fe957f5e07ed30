"""Candidates: a resampler, a reducer and a model, each with its hyper-parameters."""

import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from mlalgos.catalogue import BASELINE_MODEL, ENCODING_COSTS, MODELS, REDUCERS, RESAMPLERS
from mlalgos.catalogue.method import Encoding, Method, ModelChart, Shape
from mlalgos.catalogue.representations import REPRESENTATIONS, widened
from schemas.errors import InputError, unknown
from schemas.settings import Settings
from tasks.metrics.own import is_own_metric, own_metric_version
from tasks.runtime.versions import digest
from tasks.training.own_models import OwnModel, is_own, load_own, own_name
from tasks.training.recency import Recency
from tasks.training.text_models import check_text_model, text_model_version


@dataclass(frozen=True)
class Step:
    name: str
    params: dict[str, Any] = field(default_factory=dict)


NONE = Step("none")
_SHARE_OF_REPRESENTATION = 0.4  # of its cost that one candidate bears, since a fold's candidates share it
_A_REPRESENTED_COLUMN = 0.04  # microseconds for each row


@dataclass(frozen=True)
class Candidate:
    model: Step
    resampler: Step = NONE
    reducer: Step = NONE
    encoding: Encoding | None = None  # in place of the model's own
    log_target: bool = False
    multiclass: str = "native"
    own: OwnModel | None = None  # where the model is not the catalogue's
    representations: tuple[str, ...] = ()
    recency: Recency | None = None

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
        return self.own.method if self.own else MODELS[self.model.name]

    @property
    def charts(self) -> tuple[ModelChart, ...]:
        """What the report draws of it. With a reducer it stands for that reducer; without, for its model."""
        if self.representations:
            return ()  # its columns are not the user's
        return (self.method if self.reducer == NONE else REDUCERS[self.reducer.name]).charts

    @property
    def keeps_rows(self) -> bool | None:
        """None where only the user, whose estimator it is, can tell."""
        represented = any(REPRESENTATIONS[name].keeps_rows for name in self.representations)
        return represented or REDUCERS[self.reducer.name].keeps_rows or (None if self.own else self.method.keeps_rows)

    @property
    def encoded_as(self) -> Encoding:
        wanted = self.encoding or self.method.encoding
        return wanted if self.reducer == NONE or wanted in ("ranked", "bent") else "scaled"

    @property
    def params(self) -> dict[str, Any]:
        """Every setting that departs from the defaults, under flat names."""
        flat = dict(self.model.params) | ({"encoding": self.encoding} if self.encoding else {})
        flat |= {"target": "log"} if self.log_target else {}
        flat |= {"representations": ", ".join(self.representations)} if self.representations else {}
        flat |= {"recency": self.recency.description} if self.recency else {}
        for step in (self.resampler, self.reducer):
            flat |= {f"{step.name}.{key}": value for key, value in step.params.items()}
        return flat | ({"multiclass": self.multiclass} if self.multiclass != "native" else {})

    @property
    def complexity(self) -> float:
        return (
            self.method.complexity
            + 0.5 * bool(self.representations)
            + 0.3 * (self.resampler != NONE)
            + 0.4 * (self.reducer != NONE)
        )

    @property
    def why_not_monotone(self) -> str | None:
        if self.method.monotone is None and not self.is_baseline:
            return f"{self.method.name} cannot guarantee --monotone"
        return None if self.reducer == NONE else f"no model can guarantee --monotone after {self.reducer.name}"

    def _widened(self, codes: Shape, dense_width: int) -> tuple[Shape, int]:
        wide = widened(codes, self.representations)
        return wide, dense_width + wide.width - codes.width

    def shape(self, codes: Shape, dense_width: int) -> Shape:
        """Roughly what the model will be fitted on."""
        codes, dense_width = self._widened(codes, dense_width)
        rows: float = min(codes.rows, self.recency.reach) if self.recency else codes.rows
        rows *= RESAMPLERS[self.resampler.name].growth
        width = codes.width if self.encoded_as in ("raw", "codes") else dense_width
        width += 7 * min(codes.width, 100) if self.encoded_as == "bent" else 0
        width = width if self.reducer == NONE else min(width, 200)
        return replace(codes, rows=min(int(rows) + 1, self.method.max_rows or sys.maxsize), width=width)

    def cost(self, codes: Shape, dense_width: int) -> float:
        """Estimated seconds for one fit."""
        shape = self.shape(codes, dense_width)
        shared = _SHARE_OF_REPRESENTATION * sum(REPRESENTATIONS[name].cost(codes) for name in self.representations)
        codes, dense_width = self._widened(codes, dense_width)
        dense = replace(codes, width=dense_width)
        seconds = self.method.cost(shape, self.method.settings(shape, self.model.params))
        seconds += RESAMPLERS[self.resampler.name].cost(codes, {}) + REDUCERS[self.reducer.name].cost(dense, {})
        kind, encoded = (self.encoded_as, codes) if self.encoded_as in ("raw", "codes") else ("scaled", dense)
        return (
            shared + ENCODING_COSTS[kind](encoded, {}) + seconds * (codes.outputs if self.multiclass != "native" else 1)
        )

    def scoring_cost(self, codes: Shape, dense_width: int) -> float:
        """Estimated microseconds to score a row."""
        shape, added = (
            self.shape(codes, dense_width),
            sum(REPRESENTATIONS[n].width(codes) for n in self.representations),
        )
        return (
            self.method.scoring(shape, self.method.settings(shape, self.model.params)) + _A_REPRESENTED_COLUMN * added
        )

    def obstacle(self, codes: Shape, dense_width: int) -> str | None:
        """Why this combination is skipped, if it is."""
        method, classification = self.method, codes.classes > 0
        steps = [
            (method, self.model),
            (RESAMPLERS[self.resampler.name], self.resampler),
            (REDUCERS[self.reducer.name], self.reducer),
        ]
        if codes.monotone and (reason := self.why_not_monotone):
            return reason
        for name in self.representations:
            if not REPRESENTATIONS[name].width(codes):
                return f"{name} needs {REPRESENTATIONS[name].needs}"
            if self.encoded_as == "raw":
                return f"{method.name} takes the columns as they are, and no representation"
        wide, wide_dense = self._widened(codes, dense_width)
        widths = [self.shape(codes, dense_width).width, wide.width, wide_dense]
        for (entry, step), width in zip(steps, widths, strict=True):
            if step != NONE and entry.path(classification) is None:
                return f"{step.name} is for {'regression' if classification else 'classification'}"
            if width > (entry.max_width or width):
                return f"{step.name} takes at most {entry.max_width:,} columns, and there are {width:,}"
        if method.binary_only and codes.classes > 2 and self.multiclass == "native":
            return f"{method.name} needs two classes, or --multiclass ovr"
        if method.semi_supervised and not codes.unlabelled:
            return f"{method.name} needs rows whose target is blank"
        if method.semi_supervised and self.is_wrapped(codes.classes):
            return f"{method.name} takes all the classes at once, and no --multiclass {self.multiclass}"
        if unnamed := [key for key in method.columns if self.model.params.get(key) not in codes.names]:
            return f"{method.name} needs a column in use for {' and '.join(f'{method.name}.{key}' for key in unnamed)}"
        if method.columns and self.reducer != NONE:
            return f"{method.name} needs its columns whole, which a reducer would mix"
        estimator = self.estimator(codes)
        if RESAMPLERS[self.resampler.name].weighs_rows:
            from sklearn.utils.validation import has_fit_parameter

            if not has_fit_parameter(estimator, "sample_weight"):
                return f"{method.name} takes no row weights here; the resampler over does the same job"
        return method.refusal(estimator.estimator if self.is_wrapped(codes.classes) else estimator)

    def estimator(self, shape: Shape) -> Any:
        from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier

        params = self.model.params
        estimator = self.own.build(shape.seed, params) if self.own else self.method.build(shape, params)
        if not self.is_wrapped(shape.classes):
            return estimator
        return (OneVsRestClassifier if self.multiclass == "ovr" else OneVsOneClassifier)(estimator)

    def is_wrapped(self, classes: int) -> bool:
        """Whether its estimator is a wrapper that holds one for each class, or for each pair."""
        return classes > 2 and self.multiclass != "native"


BASELINE = Candidate(Step(BASELINE_MODEL))


def check_names(settings: Settings) -> None:
    """Refuse unknown methods. Quick, so that it can run before anything starts."""
    named = [name for name in settings.models if not is_own(name)]
    for what, names, known in (
        ("model", named, MODELS),
        ("resampler", settings.resamplers, RESAMPLERS),
        ("reducer", settings.reducers, REDUCERS),
    ):
        for name in names:
            if name not in known and name != "all":
                raise unknown(what, str(name), known)
            if name in known and not known[name].installed:
                raise InputError(f'{name} is an extra. Install it with: pip install ".[{known[name].extra}]"')
    for name in settings.representations:
        if name not in (known_names := [*REPRESENTATIONS, NONE.name]):
            raise unknown("representation", str(name), known_names)
    if settings.metric and is_own_metric(settings.metric):
        own_metric_version(settings.metric)
    if settings.text_model:
        check_text_model(settings.text_model)
    methods = [*MODELS, *RESAMPLERS, *REDUCERS, *(own_name(model) for model in settings.models if is_own(model))]
    for name in settings.params.keys() - set(methods):
        raise unknown("method in params:", name, methods)


def key_columns(settings: Settings) -> list[str]:
    """The columns that methods are told to use by name."""
    named = ((MODELS[name], params) for name, params in settings.params.items() if name in MODELS)
    return [str(params[key]) for method, params in named for key in method.columns if key in params]


def own_versions(settings: Settings) -> list[str]:
    """Of what the settings name by a path: the user's estimators, and a text model."""
    models = [load_own(model).code.digest for model in settings.models if is_own(model)]
    metric = [own_metric_version(settings.metric)] if settings.metric and is_own_metric(settings.metric) else []
    return [*models, *metric, text_model_version(settings.text_model)]
