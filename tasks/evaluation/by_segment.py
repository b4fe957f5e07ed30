"""The stage that looks at the winner segment by segment."""

from dataclasses import replace

from tasks.evaluation.evaluation import Evaluation
from tasks.evaluation.segments import gap_sentence, score_segments
from tasks.evaluation.weak_segments import weak_segments


def by_segment(evaluation: Evaluation, columns: list[str]) -> Evaluation:
    """The named columns are scored on the test rows, if there are any. Weak segments are sought on the more numerous
    out-of-fold rows."""
    data, split, scorer = evaluation.training.data, evaluation.training.split, evaluation.training.scorer
    predictions, tested = evaluation.leaderboard.winner.predictions, evaluation.test.scored
    assert predictions is not None
    places, seen = predictions.each_row_once()
    rows, findings = split.train[places], list(evaluation.findings)
    if evaluation.leaderboard.beats_baseline:
        names = [
            name for name in data.named("feature") if data.columns[name].kind in ("numeric", "categorical", "datetime")
        ]
        findings += weak_segments(data.frame[names].iloc[rows], seen, data.units[rows])
    rows, scored, which = (rows, seen, "out-of-fold") if tested is None else (split.test, tested, "test")
    found = [score_segments(data.frame[name], rows, scored, data.units, scorer) for name in columns]
    return replace(
        evaluation,
        segments=tuple(segment for segments in found for segment in segments),
        verdict=[*evaluation.verdict, *(gap_sentence(segments, scorer.metric.name, which) for segments in found)],
        findings=findings,
    )
