"""New settings for the leading models, from Optuna's TPE. Asked in rounds, so finishing first changes nothing."""

from dataclasses import replace
from math import isfinite
from typing import Any

from mlalgos.catalogue.method import Shape, Span
from schemas.settings import Settings
from tasks.training.candidates import Candidate, Step

_AT_ONCE, _MODELS = 4, 3


def propose_round(
    history: list[tuple[Candidate, float]], settings: Settings, shape: Shape, number: int
) -> list[Candidate]:
    """A few variants of the leading models. `history` holds the screened candidates' merits, the most useful first."""
    history = [(candidate, merit) for candidate, merit in history if isfinite(merit)]
    leaders: dict[str, Candidate] = {}
    for candidate, _ in history:
        if candidate.method.space:
            leaders.setdefault(candidate.model.name, candidate)
    proposals = []
    for index, (name, leader) in enumerate((list(leaders.items())[:_MODELS] * _AT_ONCE)[:_AT_ONCE]):
        similar = [pair for pair in history if pair[0].model.name == name and pair[0].reducer == leader.reducer]
        seed = settings.seed + _AT_ONCE * number + index
        proposals.append(_propose(leader, similar, set(settings.params.get(name, ())), shape, seed))
    return [proposal for proposal in proposals if proposal]


def _propose(
    leader: Candidate, history: list[tuple[Candidate, float]], fixed: set[str], shape: Shape, seed: int
) -> Candidate | None:
    """`history` holds the merits of the same model's other settings; `fixed`, the keys that the user set."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    space: dict[str, Any] = {}
    for key, values in leader.method.space.items():
        if key in fixed:
            continue
        if isinstance(values, Span):
            kind: Any = IntDistribution if isinstance(values.low, int) else FloatDistribution
            space[key] = kind(values.low, values.high, log=values.log)
        else:
            space[key] = CategoricalDistribution([repr(value) for value in values])
    if not space:
        return None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=2, seed=seed))
    for candidate, merit in history:
        settings = candidate.method.settings(shape, candidate.model.params)
        known = {
            key: inside for key in space if (inside := _inside(leader.method.space[key], settings.get(key))) is not None
        }
        study.add_trial(
            optuna.trial.create_trial(params=known, distributions={key: space[key] for key in known}, value=merit)
        )
    drawn = {key: _outside(leader.method.space[key], value) for key, value in study.ask(space).params.items()}
    return replace(leader, model=Step(leader.model.name, leader.model.params | drawn))


def _inside(values: Span | tuple[Any, ...], value: Any) -> Any:
    """The value as Optuna knows it; None if it lies outside the space."""
    if isinstance(values, Span):
        return value if isinstance(value, int | float) and values.low <= value <= values.high else None
    return repr(value) if value in values else None


def _outside(values: Span | tuple[Any, ...], value: Any) -> Any:
    if isinstance(values, Span):
        return float(f"{value:.2g}") if isinstance(value, float) else value
    return next(option for option in values if repr(option) == value)
