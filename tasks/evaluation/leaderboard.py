"""The leaderboard: who won, who is tied, and what each resampler and reducer did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlalgos.catalogue import BASELINE_MODEL
from mlalgos.numerics.weights import weights_of
from schemas.results import Effect, Row
from schemas.settings import Settings
from tasks.evaluation.effect import measure_effect
from tasks.evaluation.representation_gain import representation_effects
from tasks.metrics.bootstrap import Comparison
from tasks.metrics.out_of_fold import OutOfFold, OutOfFoldScorer
from tasks.metrics.skill import ONE_SIDED
from tasks.metrics.stacking import stack
from tasks.model.stacker import Stacker
from tasks.runtime.progress import announce
from tasks.training.candidates import NONE
from tasks.training.fold_fitter import FoldFitter
from tasks.training.model_size import allowed_ms, averaged_folds, model_counts, scoring_ms
from tasks.training.trials import TrialResult, blend_of

_STATUS_ORDER = ("finished", "raced_out", "timed_out", "failed", "skipped")
_MOST_REPRESENTATIVES = 14


@dataclass(frozen=True)
class Entry:
    row: Row
    members: dict[TrialResult, float]  # one trial, or a blend's weights
    predictions: OutOfFold | None
    stacker: Stacker | None = None

    @property
    def trial(self) -> TrialResult | None:
        return next(iter(self.members)) if len(self.members) == 1 else None

    @property
    def complexity(self) -> float:
        return self.trial.candidate.complexity if self.trial else 10

    def with_row(self, **changes: object) -> Entry:
        return replace(self, row=self.row.model_copy(update=changes))


@dataclass(frozen=True)
class Leaderboard:
    entries: list[Entry]  # best first
    winner: Entry
    simplest: Entry  # of those tied with the best
    corrected: float | None
    effects: list[Effect]
    beats_baseline: bool  # clearly, and by what the winner knows of the rows

    @property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.row.status == "finished"]

    @property
    def leaders(self) -> list[Entry]:
        """The winner, and then the other models that finished."""
        return [self.winner, *(e for e in self.finished if e is not self.winner and e.row.model != BASELINE_MODEL)]

    def with_winners_row(self, **changes: object) -> Leaderboard:
        winner = self.winner.with_row(**changes)
        entries = [winner if entry is self.winner else entry for entry in self.entries]
        return replace(
            self, entries=entries, winner=winner, simplest=winner if self.simplest is self.winner else self.simplest
        )

    def representatives(self) -> list[TrialResult]:
        """The best trial of each model without a reducer, and of each reducer that has a chart."""
        best: dict[str, TrialResult] = {}
        # Plain candidates first: they are in terms of the user's own rows and columns.
        for entry in sorted(
            self.leaders,
            key=lambda e: (
                e is not self.winner
                and (e.row.resampler != "none" or bool({"encoding", "representations"} & e.row.params.keys()))
            ),
        ):
            if entry.trial is None or (candidate := entry.trial.candidate).is_baseline:
                continue
            if candidate.reducer == NONE or candidate.charts:
                best.setdefault((candidate.model if candidate.reducer == NONE else candidate.reducer).name, entry.trial)
        return list(best.values())[:_MOST_REPRESENTATIVES]

    def readable(self) -> list[TrialResult]:
        """The representatives whose fitted model a person can read."""
        return [trial for trial in self.representatives() if trial.candidate.charts]


def rank(
    trials: Sequence[TrialResult], scorer: OutOfFoldScorer, fitter: FoldFitter, settings: Settings, stacks: bool = False
) -> Leaderboard:
    """With `stacks`, the blend is stacked where that gains."""
    announce("Weighing the results", 1.0)
    most_ms = allowed_ms(settings)
    entries = [_entry(trial, scorer) for trial in trials]
    blended = None if settings.exhaustive else _blend(trials, scorer, most_ms, fitter if stacks else None)
    entries += [blended] if blended else []
    folds = averaged_folds(fitter, settings)
    entries = [
        e.with_row(predict_ms=scoring_ms(model_counts(e.members, folds, most_ms)) or None) if e.predictions else e
        for e in entries
    ]
    blended = entries[-1] if blended else None
    # On a draw, the simpler model leads.
    entries.sort(
        key=lambda e: (_STATUS_ORDER.index(e.row.status), -e.predictions.merit if e.predictions else 0, e.complexity)
    )
    comparison = Comparison(scorer)
    if blended and blended is not entries[0] and _earns_it(blended, entries, comparison):
        entries.sort(key=lambda entry: entry is not blended)
    skilled = comparison.skilled(_finished(entries))
    # A guess can top a one-sided metric, so there it competes only where nothing does better than guessing.
    finished = skilled if scorer.metric.name in ONE_SIDED and skilled else _finished(entries)
    entries.sort(key=lambda entry: entry.predictions not in finished)
    entries = _compared(entries, finished, comparison)
    beats_baseline = entries[0].predictions in skilled and not any(
        e.row.tied for e in entries if e.row.model == BASELINE_MODEL
    )
    entries = [e.with_row(tied=not beats_baseline) if e.row.model == BASELINE_MODEL else e for e in entries]
    eligible = skilled if beats_baseline else finished
    simplest = min((e for e in entries if e.row.tied and e.predictions in eligible), key=lambda e: e.complexity)
    winner = simplest if settings.choose == "simplest" else entries[0]
    assert winner.predictions is not None
    corrected = comparison.corrected(winner.predictions, finished) if winner.row.mean is not None else None
    return Leaderboard(entries, winner, simplest, corrected, _effects(entries, comparison), beats_baseline)


def _finished(entries: list[Entry]) -> list[OutOfFold]:
    return [entry.predictions for entry in entries if entry.row.status == "finished" and entry.predictions]


def _compared(entries: list[Entry], finished: list[OutOfFold], comparison: Comparison) -> list[Entry]:
    """The entries with their intervals, and with those marked that cannot be told from the first."""
    (top, *rivals), compared = finished, []
    for entry in entries:
        if (own := entry.predictions) is not None:
            # One that stopped early is never tied: on a fold or two, almost nothing can be told apart.
            tied = own is top or (own in finished and comparison.tied(own, top, rivals))
            entry = entry.with_row(interval=comparison.interval(own), tied=tied)
        compared.append(entry)
    return compared


def _earns_it(blend: Entry, entries: list[Entry], comparison: Comparison) -> bool:
    """A blend's score is cross-fitted, while the best of many single models owes some of its score to luck. So the
    blend must beat that model's corrected score."""
    best, *rest = (e.predictions for e in entries if e.trial and e.predictions and e.row.status == "finished")
    if blend.predictions is None or blend.row.mean is None or best.mean is None:
        return False
    return blend.predictions.merit > best.scorer.metric.sign * comparison.corrected(best, rest) + 1e-9


def _entry(trial: TrialResult, scorer: OutOfFoldScorer) -> Entry:
    candidate = trial.candidate
    row = Row(
        label=trial.label,
        model=candidate.model.name,
        resampler=candidate.resampler.name,
        reducer=candidate.reducer.name,
        params={
            key: value if isinstance(value, int | float | str | tuple | list | dict | None) else repr(value)
            for key, value in candidate.params.items()
        },
        status=trial.status,
        reason=trial.reason,
    )
    if row.status not in ("finished", "raced_out"):
        return Entry(row, {trial: 1.0}, None)
    predictions = scorer.of(trial)
    if (first := trial.fits.get(0)) is not None:
        y, weights = scorer.rows.y[first.train_rows], weights_of(scorer.rows.weights, first.train_rows)
        score = predictions.training_score(first.train_predictions, y, weights)
        row = row.model_copy(update={"train_score": score if np.isfinite(score) else None})
    return _scored(row, {trial: 1.0}, predictions)


def _scored(row: Row, members: dict[TrialResult, float], predictions: OutOfFold) -> Entry:
    metric, fits = predictions.scorer.metric, [trial.fits.values() for trial in members]
    own = {} if predictions.mean is None else {metric.name: predictions.mean}
    scores = {
        "mean": predictions.mean,
        "folds": predictions.scores,
        "metrics": predictions.every_metric(),
        "reason": row.reason if own else f"{metric.name} cannot be computed: {metric.absent}",
        "fit_seconds": sum(float(np.mean([fit.seconds for fit in member])) for member in fits),
    }
    return Entry(row.model_copy(update=scores), members, predictions)


def _blend(
    trials: Sequence[TrialResult], scorer: OutOfFoldScorer, most_ms: float, fitter: FoldFitter | None
) -> Entry | None:
    if not (found := blend_of(trials, scorer, most_ms)) or len(found[0]) < 2:
        return None
    members, predictions = found[0], found[1].crossed()
    weights = {trial.label: weight for trial, weight in members.items()}
    row = Row(label="blend", model="blend", resampler="none", reducer="none", params=weights, status="finished")
    if fitter:
        numeric = [place for place in range(len(fitter.featurizer.names)) if place not in fitter.featurizer.levels]
        if stacked := stack(predictions, [scorer.of(trial) for trial in members], fitter.features.values, numeric):
            row = row.model_copy(update={"reason": f"stacked, with {stacked[1].share:.0%} of the answer from trees"})
            return replace(_scored(row, members, stacked[0]), stacker=stacked[1])
    return _scored(row, members, predictions)


def _effects(entries: list[Entry], comparison: Comparison) -> list[Effect]:
    """Each method against the same candidate without it, on the folds that both have; the strongest pairs first."""
    scored = {e.trial.candidate.key: (e.trial, e.predictions) for e in entries if e.trial and e.predictions}
    top, found = entries[0].predictions, []
    assert top is not None
    for trial, predictions in scored.values():
        for kind in ("resampler", "reducer"):
            step = getattr(trial.candidate, kind)
            plain, before = scored.get(replace(trial.candidate, **{kind: NONE}).key, (None, None))  # type: ignore[arg-type]
            if step == NONE or plain is None or before is None:
                continue
            if folds := tuple(fold for fold in predictions.folds if fold in before.folds):
                pair = predictions.on(folds), before.on(folds)
                if pair[0].mean is not None and pair[1].mean is not None:
                    # Beside the best on the same folds, since some folds are easier than others.
                    strength = max(side.merit for side in pair) - top.on(folds).merit
                    found.append((strength, measure_effect(step.name, trial.label, plain.label, pair, comparison)))
    steps = [effect for _, effect in sorted(found, key=lambda item: -item[0])]
    return representation_effects(dict(scored.values()), comparison) + steps
