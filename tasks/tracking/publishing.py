"""Log a training run, register its model, and decide whether it is the champion."""

import numpy as np

from schemas.results import RunResult
from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.judge import Judge
from tasks.evaluation.promotion import challenge, describe_problem
from tasks.evaluation.standings import Entry
from tasks.files import write_whole
from tasks.reporting.artifacts import run_files
from tasks.reporting.markdown import plain_markdown
from tasks.reporting.report import Report
from tasks.scoring.building import table_model
from tasks.tracking.memory import remember
from tasks.tracking.occasion import Occasion
from tasks.tracking.registry import find_champion
from tasks.tracking.runs import ParentRun, parent_run
from tasks.tracking.saving import register
from tasks.training.runner import Runner
from tasks.training.setup import Split
from tasks.validation.dataset import Dataset


def publish_run(
    occasion: Occasion,
    data: Dataset,
    split: Split,
    runner: Runner,
    judge: Judge,
    evaluation: Evaluation,
    report: Report,
    tags: dict[str, str],
) -> RunResult:
    settings, workspace, name = occasion.settings, occasion.workspace, occasion.settings.model_name
    standings, test, winner = evaluation.standings, evaluation.test, evaluation.standings.winner
    model = table_model(data, split.train, runner.bench.featurizer, evaluation.predictor, settings)
    about = {
        "kind": "run",
        "task": data.target.task,
        "labels": data.target.labels,
        "decimal": data.target.columns[0].decimal,
        "problem": describe_problem(data, settings),
        "split": [settings.seed, settings.test_size],
    }
    keys = {"train": np.unique(data.keys[split.train]), "test": np.unique(data.keys[split.test])}
    with parent_run(workspace, name, tags) as run:
        run.log_data(settings.source_name, occasion.digest, len(data.y), data.columns)
        # MLflow lists the newest first, so the best is logged last.
        for entry in reversed(standings.entries):
            entry.row.run_id = _log_candidate(run, entry, judge, report)
        # One at a time, so that each challenger meets the champion that the last one left.
        with workspace.lock("model", name):
            promotion = challenge(
                find_champion(workspace, name, "run"),
                data,
                split.test,
                test.scored,
                judge.metric,
                settings,
                occasion.scheduled,
            )
            version, uri = register(
                run, model, about, keys, own=any(trial.candidate.own is not None for trial in winner.members)
            )
            result = RunResult(
                run_id=run.id,
                experiment_id=run.experiment,
                name=name,
                task=data.target.task,
                positive=data.target.positive,
                metric=judge.metric.name,
                leaderboard=[entry.row for entry in standings.entries],
                winner=winner.row,
                corrected=standings.corrected,
                effects=standings.effects,
                threshold=evaluation.predictor.decision.threshold,
                test=test.scores,
                test_intervals=test.intervals,
                test_absent=test.absent,
                verdict=evaluation.verdict,
                reading=data.reading.notes,
                findings=data.findings,
                fits=runner.counts,
                model_uri=uri,
                version=version,
                promoted=promotion.promoted,
                promotion=promotion.reason,
                report=str(workspace.reports / f"{run.id}.html"),
            )
            files = run_files(result, data, split, judge, evaluation, report, settings)
            write_whole(workspace.reports / f"{run.id}.html", files["report.html"])
            metrics = {f"test_{key}": score for key, score in test.scores.items()} | _cv_metrics(winner)
            metrics |= {f"promotion_{key}": value for key, value in promotion.evidence.items()}
            metrics |= {
                key: value
                for key, value in (("threshold", result.threshold), ("cv_corrected", result.corrected))
                if value is not None
            }
            params = settings.as_params() | {
                "task": result.task,
                "metric": result.metric,
                "winner": winner.row.label,
                "plan": "clock" if occasion.end else "table size",
            }
            run.log(params | {"data_digest": occasion.digest}, metrics, files)
            run.tag("promotion", promotion.reason)
            run.tag(
                "mlflow.note.content",
                "\n\n".join(map(plain_markdown, [*result.verdict, promotion.reason])) + _link(tags),
            )
            # Last, so that whatever goes wrong before leaves the old champion in place.
            if promotion.promoted:
                run.crown(version)
    remember(workspace, occasion.key, result)
    return result


def _link(tags: dict[str, str]) -> str:
    return f"\n\n[The flow run in Prefect]({tags['prefect.url']})" if "prefect.url" in tags else ""


def _cv_metrics(entry: Entry) -> dict[str, float]:
    return {f"cv_{name}": score for name, score in entry.row.metrics.items()}


def _log_candidate(run: ParentRun, entry: Entry, judge: Judge, report: Report) -> str:
    row, trial, metric = entry.row, entry.trial, judge.metric.name
    defaults = trial.fits[min(trial.fits)].settings if trial and trial.fits else {}
    # MLflow's compare view opens on the first parameters by name, so the full list must sort after the choices.
    params = (
        {f"used.{key}": value for key, value in defaults.items()}
        | row.params
        | {"model": row.model, "resampler": row.resampler, "reducer": row.reducer}
    )
    measured = {"fit_seconds": row.fit_seconds, "predict_ms": row.predict_ms, f"train_{metric}": row.train_score}
    metrics = _cv_metrics(entry) | {key: value for key, value in measured.items() if value is not None}
    series = {f"fold_{metric}": row.folds, "loss_curve": trial.fits[0].loss_curve if trial and 0 in trial.fits else []}
    figure = report.candidate_figures.get(row.label)
    # Also at the top, since MLflow's compare view does not look into folders.
    files = {f"{place}{figure.chart.name}.png": figure.png for place in ("plots/", "")} if figure and figure.png else {}
    return run.child(row.label, row.status, row.reason, params, metrics, series, files)
