"""The candidates that the settings name: every combination of their methods and listed hyper-parameters."""

from dataclasses import replace
from itertools import product
from typing import Any

from mlalgos.catalogue import MODELS, REDUCERS, RESAMPLERS
from mlalgos.catalogue.method import Method
from schemas.errors import unknown
from schemas.settings import Settings
from tasks.training.candidates import NONE, Candidate, Step
from tasks.training.own_models import is_own, load_own


def named_grid(
    settings: Settings, classification: bool, models: list[Any], representations: list[tuple[str, ...]] | None = None
) -> list[Candidate]:
    """Every combination of the models with the named resamplers and reducers, and of their listed settings. Each is
    made with each set of `representations`: by default, with each that the settings name, alone."""
    if representations is None:
        representations = [() if name == NONE.name else (name,) for name in settings.representations or [NONE.name]]

    def steps(names: list[str], known: dict[str, Method]) -> list[Step]:
        names = _expand(names, known, classification) or [NONE.name]
        names = names if settings.exhaustive else [NONE.name, *names]
        return [step for name in dict.fromkeys(names) for step in variants(name, settings, known[name], classification)]

    pairs = list(product(steps(settings.resamplers, RESAMPLERS), steps(settings.reducers, REDUCERS)))
    grid = []
    for model in _expand(models, MODELS, classification):
        own = load_own(model) if is_own(model) else None
        base = Candidate(Step(own.name if own else model), own=own)
        if not base.is_baseline:
            grid += [
                replace(
                    base,
                    model=step,
                    resampler=resampler,
                    reducer=reducer,
                    multiclass=settings.multiclass,
                    representations=shown,
                )
                for step in variants(base.model.name, settings, None if own else base.method, classification)
                for resampler, reducer in pairs
                for shown in representations
            ]
    return grid


def variants(name: str, settings: Settings, method: Method | None, classification: bool) -> list[Step]:
    """A step for each combination of a method's listed values. Given its entry, unknown keys are refused."""
    params = settings.params.get(name, {})
    if params and method is not None and _suits(method, classification):
        valid = [] if name == NONE.name else method.keys(classification)
        for key in params.keys() - {*valid, *method.more_keys()}:
            raise unknown(f"hyper-parameter of {name}:", key, valid)
    choices = [value if isinstance(value, list) and value else [value] for value in params.values()]
    return [Step(name, dict(zip(params, values, strict=True))) for values in product(*choices)]


def _suits(method: Method, classification: bool) -> bool:
    return method.name == NONE.name or method.path(classification) is not None


def _needs_more(method: Method) -> bool:
    return bool(method.extra or method.columns or method.semi_supervised)


def _expand(names: list[Any], known: dict[str, Method], classification: bool) -> list[Any]:
    every = [one.name for one in known.values() if _suits(one, classification) and not _needs_more(one)]
    return [one for name in names for one in (every if isinstance(name, str) and name == "all" else [name])]
