"""The run, in a few plain sentences."""

import shlex
from collections.abc import Sequence

import numpy as np

from mlalgos.catalogue import BASELINE_MODEL, in_a_sentence
from schemas.columns import Finding, Target
from schemas.errors import counted
from schemas.figures import number, span
from schemas.results import CautiousScore, Effect
from tasks.evaluation.leaderboard import Leaderboard
from tasks.evaluation.representation_gain import is_of_representations, what_made_the_difference
from tasks.evaluation.testing import TestScores
from tasks.metrics.definitions import Predictions, all_scores, class_rates
from tasks.metrics.out_of_fold import OutOfFoldScorer
from tasks.metrics.skill import ONE_SIDED
from tasks.model.decision import DecisionRule

_FEW_TEST_ROWS = 50  # of the rarest class; below this, the out-of-fold rows say more


def write_verdict(
    leaderboard: Leaderboard,
    test: TestScores,
    cautious: Sequence[CautiousScore],
    target: Target,
    scorer: OutOfFoldScorer,
) -> list[str]:
    winner, metric = leaderboard.winner, scorer.metric.name
    row, finished = winner.row, [entry for entry in leaderboard.entries if entry.row.status == "finished"]
    baseline = next(entry.row for entry in finished if entry.row.model == BASELINE_MODEL)
    name = row.label if winner.trial else f"A {'stacked ' * bool(winner.stacker)}blend of {len(winner.members)} models"
    how = "won" if winner is finished[0] else f"is the simplest model tied with {finished[0].row.label}"
    lines = []
    if not leaderboard.beats_baseline:
        lines.append(
            "Nothing beats the baseline: no model does better than chance would allow. Do not rely on this model."
        )
    if row.mean is not None and row.interval and leaderboard.corrected is not None:
        lines.append(
            f"{name} {how}, with {metric} {number(row.mean)} in cross-validation (95% interval {span(row.interval)}; "
            f"{number(leaderboard.corrected)} when corrected for having been chosen)."
        )
        lines += [_caution(score, metric, row.mean) for score in cautious]
    if leaderboard.beats_baseline:
        rivals = [entry.row for entry in finished if entry is not winner and entry.row is not baseline]
        beaten = "It clearly beats the baseline" + (f" ({number(baseline.mean)})" if baseline.mean is not None else "")
        if metric in ONE_SIDED:
            beaten = (
                f"It clearly beats the baseline (guessing with as many alarms, since one fixed answer can top {metric})"
            )
        if tied := [rival for rival in rivals if rival.tied]:
            others = len(tied) - 1
            lines.append(
                f"{beaten}, but cannot be told from {tied[0].label}"
                + (f" or {counted(others, 'other')}." if others else ".")
            )
        else:
            lines.append(beaten + (f" and the runner-up, {rivals[0].label}." if rivals else "."))
    runner_up = finished[1].predictions if winner is finished[0] and not winner.trial and finished[1].row.tied else None
    if runner_up and winner.predictions and runner_up.merit > winner.predictions.merit:
        lines.append(
            f"{finished[1].row.label} scores a little better, but not once its luck as the best of many is taken off."
        )
    lines += _unfinished(leaderboard) + what_made_the_difference(leaderboard.effects)
    lines += _effects([effect for effect in leaderboard.effects if not is_of_representations(effect)])
    if metric in test.scores and test.scored is not None:
        lines.append(
            f"On {len(test.scored.y):,} unseen test rows{_like_training(cautious)}, "
            f"{metric} is {number(test.scores[metric])} ({span(test.intervals[metric])})."
        )
    if scorer.rows.weights is not None:
        lines.append("Rows count by their weight, in fitting and in every score.")
    assert winner.predictions is not None
    enough = (
        test.scored is not None
        and (np.bincount(test.scored.y, minlength=2).min() if target.task == "binary" else len(test.scored.y))
        >= _FEW_TEST_ROWS
    )
    if leaderboard.beats_baseline:
        lines.append(
            _expectation(
                test.scored if enough and test.scored else winner.predictions,
                target,
                scorer.rule,
                "test" if enough else "out-of-fold",
            )
        )
    return lines


def _flag(score: CautiousScore) -> str:
    return f"--{score.kind} {shlex.quote(score.column)}"


def _caution(score: CautiousScore, metric: str, claimed: float) -> str:
    column = repr(score.column)
    known, new = {
        "group": (f"rows whose {column} the model has seen", f"a new {column}"),
        "time": (f"rows from the same period of {column}", "later rows"),
    }[score.kind]
    return (
        f"That {number(claimed)} holds only for {known}. For {new}, expect {metric} of about {number(score.score)}; "
        f"if that is how it will be used, run again with {_flag(score)}."
    )


def _like_training(cautious: Sequence[CautiousScore]) -> str:
    shared = " and ".join({"group": "groups", "time": "period"}[score.kind] for score in cautious)
    return f" from the same {shared}" if shared else ""


def cautious_findings(cautious: Sequence[CautiousScore], metric: str) -> list[Finding]:
    causes = {
        "group": "Rows with the same {!r} are on both sides of the split, which flatters the scores: on unseen groups",
        "time": "The split ignores {!r}, and the rows change with it, which flatters the scores: on later rows",
    }
    return [
        Finding(
            f"hidden_{score.kind}",
            score.column,
            f"{causes[score.kind].format(score.column)}, {metric} is about {number(score.score)}. "
            f"{_flag(score)} chooses and tests the model for them.",
        )
        for score in cautious
    ]


def _unfinished(leaderboard: Leaderboard) -> list[str]:
    """Names a candidate that was far ahead of the best finished one when the search ran out of its budget."""
    top = leaderboard.entries[0]
    if top.predictions is None or top.row.interval is None:
        return []
    for entry in leaderboard.entries:
        if entry.row.status == "raced_out" and (own := entry.predictions) and own.mean is not None:
            lead = own.merit - top.predictions.on(own.folds).merit
            if lead > 2 * np.ptp(top.row.interval):
                slow = entry.trial and entry.trial.too_slow
                cause, flag = (
                    ("scores too slowly", "--max-predict-ms") if slow else ("had no time to finish", "--time-limit")
                )
                return [
                    f"{entry.row.label} was far ahead ({number(own.mean)}) after {counted(len(own.folds), 'fold')}, "
                    f"but {cause}. Allow more with {flag} for a better model."
                ]
    return []


def _effects(effects: list[Effect]) -> list[str]:
    lines = []
    for method in dict.fromkeys(effect.method for effect in effects):
        first, *weaker = (effect for effect in effects if effect.method == method)
        did = (
            "helped" if first.interval[0] > 0 else "harmed" if first.interval[1] < 0 else "made no clear difference to"
        )
        helped = [effect.model for effect in weaker if effect.interval[0] > 0 and did != "helped"]
        aside = f", though it helped {', '.join(helped[:2])}" if helped else ""
        lines.append(f"{in_a_sentence(method)} {did} {first.model} (gain {first.gain:+.2g}{first.caveat}){aside}.")
    return [" ".join(lines[:4])] if lines else []


def _expectation(predictions: Predictions, target: Target, rule: DecisionRule, rows: str) -> str:
    scores, source = all_scores(target.task, predictions), f"Going by the {rows} rows, it"
    if target.task == "regression":
        return f"{source} is off by {number(scores['mae'])} on average."
    if target.task == "multiclass":
        recall = class_rates(predictions)["recall"]
        worst = int(np.nanargmin(recall))
        weakest = (
            f"; the hardest class is {target.labels[worst]!r}, of which it finds {recall[worst]:.0%}"
            if recall[worst] < 1
            else ""
        )
        return f"{source} gets about {100 * scores['accuracy']:.0f} of 100 rows right{weakest}."
    alarms = _false_alarms(1 - scores["precision"])
    line = f"{source} finds about {100 * scores['recall']:.0f} of 100 {target.positive!r} rows, and {alarms}."
    if rule.costs is not None:
        cost = np.average(rule.costs[predictions.y, predictions.labels], weights=predictions.weights)
        line += f" The expected cost is {number(cost)} a row."
    return line


def _false_alarms(share: float) -> str:
    if np.isnan(share):
        return "it raises no alarm"
    if share == 0:
        return "no alarm was false"
    if share < 0.4:
        return f"about 1 in {1 / share:.0f} alarms is false"
    return f"about {10 * share:.0f} in 10 alarms are false" if share < 0.95 else "nearly all alarms are false"
