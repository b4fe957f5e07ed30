"""What the representations added: the best candidate that had them against the best that had none."""

from collections.abc import Mapping

from mlalgos.catalogue.representations import REPRESENTATIONS
from schemas.results import Effect
from tasks.evaluation.effect import measure_effect
from tasks.metrics.bootstrap import Comparison
from tasks.metrics.out_of_fold import OutOfFold
from tasks.training.trials import TrialResult

_JOINT = " + "


def representation_effects(scored: Mapping[TrialResult, OutOfFold], comparison: Comparison) -> list[Effect]:
    """For each representation of the best candidate, against the best that lacks it. Those that the same rival lacks
    cannot be told apart, and are named together."""
    field = {trial: own for trial, own in scored.items() if own.mean is not None and not trial.candidate.is_baseline}
    finished = [trial for trial in field if trial.status == "finished"]
    if not finished:
        return []
    best = max(finished, key=lambda trial: field[trial].merit)
    # A rival that left the race has fewer folds, so each is measured against the best on the folds that it has.
    behind = {trial: field[best].on(own.folds).merit - own.merit for trial, own in field.items()}
    effects = {}
    for name in best.candidate.representations:
        if rivals := [trial for trial in field if name not in trial.candidate.representations]:
            rival = min(rivals, key=lambda trial: behind[trial])
            lacked = [one for one in best.candidate.representations if one not in rival.candidate.representations]
            pair = field[best].on(field[rival].folds), field[rival]
            effects[rival] = measure_effect(_JOINT.join(lacked), best.label, rival.label, pair, comparison)
    return sorted(effects.values(), key=lambda effect: -effect.gain)


def is_of_representations(effect: Effect) -> bool:
    return effect.method.partition(_JOINT)[0] in REPRESENTATIONS


def what_made_the_difference(effects: list[Effect]) -> list[str]:
    """A line of the verdict, where a representation clearly helped."""
    sentences = [
        f"Showing the models {', and '.join(REPRESENTATIONS[name].shows for name in effect.method.split(_JOINT))} "
        f"made the difference (gain {effect.gain:+.2g} over {effect.model}, the best without{effect.caveat})."
        for effect in effects
        if is_of_representations(effect) and effect.interval[0] > 0
    ]
    return [" ".join(sentences[:2])] if sentences else []
