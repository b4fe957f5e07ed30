"""The leaderboard as child runs."""

from schemas.results import Row
from tasks.evaluation.leaderboard import Entry, Leaderboard
from tasks.reporting.report import Report
from tasks.tracking.runs import ParentRun


def log_leaderboard(run: ParentRun, leaderboard: Leaderboard, metric: str, report: Report) -> list[Row]:
    """Its rows, each with the id of its run."""
    # MLflow lists the newest first, so the best is logged last.
    ids = {entry.row.label: _log_candidate(run, entry, metric, report) for entry in reversed(leaderboard.entries)}
    return [entry.row.model_copy(update={"run_id": ids[entry.row.label]}) for entry in leaderboard.entries]


def cv_metrics(entry: Entry) -> dict[str, float]:
    return {f"cv_{name}": score for name, score in entry.row.metrics.items()}


def _log_candidate(run: ParentRun, entry: Entry, metric: str, report: Report) -> str:
    row, trial = entry.row, entry.trial
    defaults = trial.fits[min(trial.fits)].settings if trial and trial.fits else {}
    # MLflow's compare view opens on the first parameters by name, so the full list must sort after the choices.
    params = (
        {f"used.{key}": value for key, value in defaults.items()}
        | row.params
        | {"model": row.model, "resampler": row.resampler, "reducer": row.reducer}
    )
    measured = {"fit_seconds": row.fit_seconds, "predict_ms": row.predict_ms, f"train_{metric}": row.train_score}
    metrics = cv_metrics(entry) | {key: value for key, value in measured.items() if value is not None}
    series = {f"fold_{metric}": row.folds, "loss_curve": trial.fits[0].loss_curve if trial and 0 in trial.fits else []}
    figure = report.candidate_figures.get(row.label)
    # Also at the top, since MLflow's compare view does not look into folders.
    files = {f"{place}{figure.chart.name}.png": figure.png for place in ("plots/", "")} if figure and figure.png else {}
    return run.child(row.label, row.status, row.reason, params, metrics, series, files)
