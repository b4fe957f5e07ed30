"""The leaderboard: who won, who is tied, and what each resampler and reducer did."""

from dataclasses import dataclass, replace

import numpy as np

from schemas.results import Effect, Row
from tasks.evaluation.blending import Blender, contenders
from tasks.evaluation.judge import Judge, OutOfFold
from tasks.evaluation.metrics import Scored
from tasks.evaluation.uncertainty import Comparison
from tasks.training.candidates import BASELINE, NONE
from tasks.training.runner import Trial

_STATUS_ORDER = ("finished", "raced_out", "timed_out", "failed", "skipped")


@dataclass(frozen=True)
class Entry:
    row: Row
    members: dict[Trial, float]  # one trial, or a blend's weights
    predictions: OutOfFold | None

    @property
    def trial(self) -> Trial | None:
        return next(iter(self.members)) if len(self.members) == 1 else None

    @property
    def complexity(self) -> float:
        return self.trial.candidate.complexity if self.trial else 10


@dataclass(frozen=True)
class Standings:
    entries: list[Entry]  # best first
    winner: Entry
    simplest: Entry  # of those tied with the best
    corrected: float | None
    effects: list[Effect]


def rank(trials: list[Trial], judge: Judge, blend: bool, prefer_simple: bool) -> Standings:
    entries = [_entry(trial, judge) for trial in trials]
    blended = _blend(entries) if blend else None
    entries += [blended] if blended else []
    # On a draw, the simpler model leads.
    entries.sort(
        key=lambda e: (_STATUS_ORDER.index(e.row.status), -e.predictions.merit if e.predictions else 0, e.complexity)
    )
    comparison = Comparison(judge)
    if blended and blended is not entries[0] and _earns_it(blended, entries, comparison):
        entries.sort(key=lambda entry: entry is not blended)
    top = entries[0].predictions
    assert top is not None
    finished = [entry.predictions for entry in entries if entry.row.status == "finished" and entry.predictions]
    on_folds = {top.folds: finished}
    for entry in entries:
        if (own := entry.predictions) is not None:
            if own.folds not in on_folds:
                on_folds[own.folds] = [rival.on(own.folds) for rival in finished]
            leader, *rivals = on_folds[own.folds]
            entry.row.interval = comparison.interval(own)
            entry.row.tied = own is top or comparison.tied(own, leader, rivals)
    simplest = min((e for e in entries if e.row.tied and e.row.status == "finished"), key=lambda e: e.complexity)
    winner = simplest if prefer_simple else entries[0]
    assert winner.predictions is not None
    corrected = comparison.corrected(winner.predictions, finished) if winner.row.mean is not None else None
    return Standings(entries, winner, simplest, corrected, _effects(entries, comparison))


def _earns_it(blend: Entry, entries: list[Entry], comparison: Comparison) -> bool:
    """A blend's score is cross-fitted, while the best of many single models owes some of its score to luck. So the
    blend must beat that model's corrected score."""
    best, *rest = (e.predictions for e in entries if e.trial and e.predictions and e.row.status == "finished")
    if blend.predictions is None or blend.row.mean is None or best.mean is None:
        return False
    return blend.predictions.merit > best.judge.metric.sign * comparison.corrected(best, rest) + 1e-9


def _entry(trial: Trial, judge: Judge) -> Entry:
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
        status=trial.status or "failed",
        reason=trial.reason,
    )
    if row.status not in ("finished", "raced_out"):
        return Entry(row, {trial: 1.0}, None)
    predictions = judge.of(trial)
    _fill(row, predictions, {trial: 1.0})
    if (first := trial.fits.get(0)) is not None:
        values = predictions.calibrator(first.train_predictions) if predictions.calibrator else first.train_predictions
        y = judge.rows.y[first.train_rows]
        labels = judge.rule.fit(values, y)(values) if values.ndim == 2 else values
        score = judge.metric.score(Scored(y, first.train_predictions, values, labels))
        row.train_score = score if np.isfinite(score) else None
    return Entry(row, {trial: 1.0}, predictions)


def _fill(row: Row, predictions: OutOfFold, members: dict[Trial, float]) -> None:
    row.mean, row.folds = predictions.mean, predictions.scores
    if row.status == "finished":
        row.metrics = predictions.every_metric()
    elif row.mean is not None:
        row.metrics = {predictions.judge.metric.name: row.mean}
    if row.mean is None:
        row.reason = f"{predictions.judge.metric.name} cannot be computed: {predictions.judge.metric.absent}"
    row.fit_seconds = sum(float(np.mean([fit.seconds for fit in trial.fits.values()])) for trial in members)
    row.predict_ms = (
        sum(fit.predict_seconds for trial in members for fit in trial.fits.values()) * 1e6 / len(predictions.y)
    )


def _blend(entries: list[Entry]) -> Entry | None:
    finished = {e.trial: e.predictions for e in entries if e.trial and e.predictions and e.row.status == "finished"}
    field = contenders({trial: own for trial, own in finished.items() if trial.candidate != BASELINE})
    if len({trial.candidate.model.name for trial in field}) < 2:
        return None
    blender = Blender(list(field.values()))
    members = {trial: float(weight) for trial, weight in zip(field, blender.weights(), strict=True) if weight}
    if len(members) < 2:
        return None
    members = dict(sorted(members.items(), key=lambda member: -member[1]))
    weights = {trial.label: weight for trial, weight in members.items()}
    row = Row(label="blend", model="blend", resampler="none", reducer="none", params=weights, status="finished")
    _fill(row, predictions := blender.crossed(), members)
    return Entry(row, members, predictions)


def _effects(entries: list[Entry], comparison: Comparison) -> list[Effect]:
    """Each method against the same candidate without it, on the folds that both have; the strongest pairs first."""
    scored = {e.trial.candidate.key: (e.trial, e.predictions) for e in entries if e.trial and e.predictions}
    found = []
    for trial, predictions in scored.values():
        for kind in ("resampler", "reducer"):
            step = getattr(trial.candidate, kind)
            plain, before = scored.get(replace(trial.candidate, **{kind: NONE}).key, (None, None))  # type: ignore[arg-type]
            if step == NONE or plain is None or before is None:
                continue
            if folds := tuple(fold for fold in predictions.folds if fold in before.folds):
                pair = predictions.on(folds), before.on(folds)
                if pair[0].mean is not None and pair[1].mean is not None:
                    gain, interval = comparison.gain(*pair)
                    found.append(
                        (
                            max(predictions.merit, before.merit),
                            Effect(method=step.name, model=plain.label, gain=gain, interval=interval),
                        )
                    )
    return [effect for _, effect in sorted(found, key=lambda item: -item[0])]
