"""Log a training run, register its model, and decide whether it is the champion."""

from contextlib import nullcontext
from dataclasses import asdict, replace

from schemas.figures import number
from schemas.results import Gate, Row, RunResult
from tasks.evaluation.evaluation import Evaluation
from tasks.operations.champion_review import ChampionReview
from tasks.operations.context import RunContext
from tasks.operations.describing import known_rows, model_info
from tasks.operations.gates import run_gates
from tasks.operations.last_run import remember
from tasks.operations.promotion import Promotion, decide
from tasks.reporting.artifacts import run_files
from tasks.reporting.markdown import flow_link, paragraphs
from tasks.reporting.report import Report
from tasks.reporting.standing import in_the_past
from tasks.runtime.files import write_whole
from tasks.runtime.progress import announce
from tasks.tracking.candidate_runs import cv_metrics, log_leaderboard
from tasks.tracking.champions import PROMOTION_TAG, make_champion
from tasks.tracking.load_check import checking_load
from tasks.tracking.registry import find_model
from tasks.tracking.runs import ParentRun, parent_run
from tasks.tracking.saving import register


def publish(
    context: RunContext, review: ChampionReview | None, evaluation: Evaluation, report: Report, tags: dict[str, str]
) -> RunResult:
    announce("Saving", 1.0)
    settings, workspace, name = context.settings, context.workspace, context.settings.model_name
    data, info = evaluation.training.data, model_info(evaluation, settings)
    gates = run_gates(settings.require, data.target.task, evaluation.test.scores)
    with parent_run(workspace, name, tags) as run:
        run.log_data(settings.source_name, context.digest, len(data.y), data.columns)
        # One at a time, so that each challenger meets the champion that the last one left.
        with workspace.lock("model", name):
            kept = run.decision_in_force()
            promotion = Promotion(**kept) if kept else decide(evaluation, info, gates, workspace, review, settings)
            version, uri = register(run, evaluation.model, info, known_rows(evaluation, info))
            saved = find_model(workspace, name, version) if promotion.promoted else None
            with checking_load(saved, evaluation.model, data.frame) if saved else nullcontext(lambda: None) as check:
                rows = log_leaderboard(run, evaluation, report)
                failure = check()
            if failure:
                promotion = replace(
                    promotion, promoted=False, grounds=f"the new version does not load back ({failure})"
                )
            result = _result(context, evaluation, run, rows, version, uri, promotion, gates)
            files = run_files(result, evaluation, report, settings)
            write_whole(workspace.reports / f"{run.id}.html", files["report.html"])
            run.log(_params(context, result), _metrics(evaluation, result, promotion), files)
            _describe(run, result, tags)
            # Last, so that whatever goes wrong before leaves the old champion in place.
            if promotion.promoted:
                run.keep_decision(asdict(promotion))
                make_champion(workspace, name, version, in_the_past(result.promotion))
    if not result.interrupted:
        remember(workspace, context.key, result)
    return result


def _describe(run: ParentRun, result: RunResult, tags: dict[str, str]) -> None:
    metric, winner, promotion = result.metric, result.winner, in_the_past(result.promotion)
    run.log_scores({f"test_{name}": score for name, score in result.test.items()})
    run.tag(PROMOTION_TAG, promotion)
    run.tag("version", result.version)
    rows, score = ("test", result.test[metric]) if metric in result.test else ("cv", winner.mean)
    scored = "" if score is None else f", {rows} {metric} {number(score)}"
    columns = [("metrics", f"test_{metric}"), ("metrics", f"cv_{metric}"), ("params", "winner")]
    run.present(
        f"v{result.version}: {winner.label}{scored}",
        paragraphs([*result.verdict, promotion]) + flow_link(tags),
        [*columns, ("tags", "standing"), ("tags", "version"), ("tags", PROMOTION_TAG)],
    )
    run.describe_version(result.version, paragraphs(result.verdict), _version_tags(result))


def _version_tags(result: RunResult) -> dict[str, object]:
    scores = {f"test_{name}": score for name, score in result.test.items()}
    return {
        PROMOTION_TAG: in_the_past(result.promotion),
        "metric": result.metric,
        "winner": result.winner.label,
        "refit": result.refit,
    } | scores


def _result(
    context: RunContext,
    evaluation: Evaluation,
    run: ParentRun,
    rows: list[Row],
    version: int,
    uri: str,
    promotion: Promotion,
    gates: list[Gate],
) -> RunResult:
    data, leaderboard, test = evaluation.training.data, evaluation.leaderboard, evaluation.test
    return RunResult(
        run_id=run.id,
        experiment_id=run.experiment,
        name=context.settings.model_name,
        task=data.target.task,
        positive=data.target.positive,
        metric=evaluation.training.scorer.metric.name,
        leaderboard=rows,
        winner=next(row for row in rows if row.label == leaderboard.winner.row.label),
        corrected=leaderboard.corrected,
        effects=leaderboard.effects,
        threshold=evaluation.model.predictor.decision.threshold,
        test=test.scores,
        test_intervals=test.intervals,
        test_absent=test.absent,
        coverage=evaluation.coverage,
        verdict=evaluation.verdict,
        reading=data.reading.notes,
        findings=[*data.findings, *evaluation.findings],
        fits=evaluation.fit_counts,
        model_uri=uri,
        version=version,
        cautious=list(evaluation.cautious),
        segments=list(evaluation.segments),
        refit=evaluation.refitted,
        interrupted=evaluation.search.interrupted,
        gates=gates,
        promoted=promotion.promoted,
        promotion=promotion.reason,
        report=str(context.workspace.reports / f"{run.id}.html"),
    )


def _params(context: RunContext, result: RunResult) -> dict[str, object]:
    return context.settings.as_params() | {
        "task": result.task,
        "metric": result.metric,
        "winner": result.winner.label,
        "plan": "clock" if context.deadlines.limited else "table size",
        "data_digest": context.digest,
    }


def _metrics(evaluation: Evaluation, result: RunResult, promotion: Promotion) -> dict[str, float]:
    metrics = cv_metrics(evaluation.leaderboard.winner)
    metrics |= {f"promotion_{key}": value for key, value in promotion.evidence.items()}
    metrics |= {f"cautious_{one.kind}": one.score for one in result.cautious}
    for segment in result.segments:
        for name in segment.scores.keys() & {result.metric, "alarm_rate", "mean_predicted", "mean_actual"}:
            metrics[f"segment.{segment.column}.{segment.value}.{name}"] = segment.scores[name]
    metrics |= {"test_coverage": result.coverage.held} if result.coverage else {}
    others = {"threshold": result.threshold, "cv_corrected": result.corrected}
    return metrics | {key: value for key, value in others.items() if value is not None}
