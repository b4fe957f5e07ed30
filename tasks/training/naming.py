"""Candidates' names: their steps and, among namesakes, the settings that set each apart."""

from collections import Counter
from collections.abc import Sequence

from schemas.errors import shorten
from tasks.training.candidates import NONE, Candidate

_FOREMOST = ("encoding", "target")  # they make another model of it


def family_name(candidate: Candidate) -> str:
    """Such as `lightgbm + smote`."""
    steps = [step.name for step in (candidate.model, candidate.resampler, candidate.reducer) if step != NONE]
    return " + ".join([*steps, *candidate.representations, *(["recent"] if candidate.recency else [])])


def name_candidates(candidates: Sequence[Candidate]) -> list[str]:
    """A different name for each, such as `lightgbm` and `lightgbm (num_leaves=24)`."""
    families: dict[str, list[dict[str, str]]] = {}
    described = [(family_name(candidate), _worded(candidate)) for candidate in candidates]
    for family, settings in described:
        families.setdefault(family, []).append(settings)
    names, taken = [], Counter[str]()
    for family, settings in described:
        telling = _telling(settings, families[family])
        name = f"{family} ({', '.join(telling)})" if telling else family
        taken[name] += 1
        # Two of the user's own estimators may differ in nothing that can be seen from here.
        names.append(name if taken[name] == 1 else f"{name} #{taken[name]}")
    return names


def _worded(candidate: Candidate) -> dict[str, str]:
    def worded(key: str, value: object) -> str:
        if value is True or value is False or value == ():
            return key if value else f"no {key}"
        if key == "recency":
            return str(value)
        return f"{key}={value:g}" if isinstance(value, float) else f"{key}={shorten(str(value), 30)}"

    return {key: worded(key, value) for key, value in candidate.params.items()}


def _telling(own: dict[str, str], namesakes: list[dict[str, str]]) -> list[str]:
    """A few of its settings that no namesake has all of. One that few of them set at all says the most."""
    setters = Counter(key for other in namesakes for key in other)
    chosen, alike = [], namesakes
    for key in sorted(
        own,
        key=lambda key: (key not in _FOREMOST, setters[key], sum(other.get(key) == own[key] for other in namesakes)),
    ):
        if len(still := [other for other in alike if other.get(key) == own[key]]) < len(alike):
            chosen.append(own[key])
            alike = still
    return chosen
