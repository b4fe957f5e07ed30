"""The leaderboard as child runs."""

from mlalgos.catalogue import RESAMPLERS
from schemas.figures import number
from schemas.results import Row
from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.leaderboard import Entry
from tasks.reporting.behaviour import rows_of
from tasks.reporting.report import Report
from tasks.reporting.standing import PARTIAL, standing
from tasks.tracking.runs import Child, ParentRun
from tasks.training.fold_fitter import FoldFitter


def log_leaderboard(run: ParentRun, evaluation: Evaluation, report: Report) -> list[Row]:
    """Its rows, each with the id of its run."""
    entries = evaluation.leaderboard.entries
    ids = run.add_children([_child(entry, evaluation, report) for entry in entries])
    return [entry.row.model_copy(update={"run_id": run_id}) for entry, run_id in zip(entries, ids, strict=True)]


def cv_metrics(entry: Entry) -> dict[str, float]:
    """A score from only some of the folds has another key, so that no sorting or chart puts it among the full ones."""
    prefix = "partial" if entry.row.status == PARTIAL else "cv"
    return {f"{prefix}_{name}": score for name, score in entry.row.metrics.items()}


def _child(entry: Entry, evaluation: Evaluation, report: Report) -> Child:
    row, trial, metric = entry.row, entry.trial, evaluation.training.scorer.metric.name
    measured = {"fit_seconds": row.fit_seconds, "predict_ms": row.predict_ms, f"train_{metric}": row.train_score}
    metrics = cv_metrics(entry) | {key: value for key, value in measured.items() if value is not None}
    tags = {"standing": standing(row, evaluation.leaderboard.winner.row)}
    if entry.predictions:
        metrics["folds"] = len(entry.predictions.folds)
        tags |= {"scored_on": rows_of(entry.predictions), "fold_scores": ", ".join(map(number, row.folds))}
    figures = [report.candidate_figures.get(row.label)]
    for pair in report.pairs:
        if row.label in pair.sides:
            metrics |= {f"pair_{pair.key}_{name}": score for name, score in pair.metrics[row.label].items()}
            tags[f"pair_{pair.key}"] = f"{' against '.join(pair.sides)}, on {rows_of(pair.predictions)}"
            figures.append(report.pair_figures.get(pair.key))
    # Also at the top, since MLflow's compare view does not look into folders.
    files = {
        f"{place}{figure.chart.name}.png": figure.png
        for figure in figures
        if figure and figure.png
        for place in ("plots/", "")
    }
    return Child(
        row.label,
        row.status,
        row.reason,
        _params(entry, evaluation.training.fitter),
        metrics,
        tags,
        {"loss_curve": trial.fits[0].loss_curve} if trial and 0 in trial.fits else {},
        files,
        sum(fit.seconds + fit.predict_seconds for member in entry.members for fit in member.fits.values()),
    )


def _params(entry: Entry, fitter: FoldFitter) -> dict[str, object]:
    row, trial = entry.row, entry.trial
    steps: dict[str, object] = {"model": row.model, "resampler": row.resampler, "reducer": row.reducer}
    if trial is None:
        # A name may hold characters that MLflow refuses in a key.
        for place, (member, weight) in enumerate(entry.members.items(), 1):
            steps |= {f"member_{place}": member.label, f"member_{place}_weight": round(weight, 4)}
        return steps
    used = dict(trial.fits[min(trial.fits)].settings) if trial.fits else {}
    if trial.fits and trial.candidate.is_resampled:
        step = trial.candidate.resampler
        settings = RESAMPLERS[step.name].build(fitter.shape, step.params).get_params()
        used |= {f"{step.name}.{key}": str(settings[key]) for key in settings.keys() - {"categorical", "random_state"}}
    # MLflow's compare view opens on the first parameters by name, so the full list must sort after the choices.
    return {f"used.{key}": value for key, value in used.items()} | row.params | steps
