"""The champion and its challenger on the same rows, which neither was trained on."""

from dataclasses import dataclass

import numpy as np

from tasks.evaluation.evaluation import Evaluation
from tasks.metrics.bootstrap import Bootstrap
from tasks.metrics.definitions import METRICS, Metric, Scored, expected_cost
from tasks.model.decision import DecisionRule
from tasks.operations.champion_review import ChampionReview, champion_inputs
from tasks.operations.known_rows import NEW, KnownRows
from tasks.operations.scoring import stored_call
from tasks.operations.truth import as_scored, in_label_order

_CLEARLY = 1.64  # standard errors
_PRICE_OF_FLOOR = {"recall": "precision", "precision": "recall", "specificity": "recall"}


@dataclass(frozen=True)
class HeadToHead:
    ours: Scored
    theirs: Scored
    units: np.ndarray

    def __len__(self) -> int:
        return len(self.units)

    def worse_decisions(self, rule: DecisionRule, seed: int) -> tuple[str, float, float] | None:
        """A measure by which our labels are clearly worse, with our value and theirs.

        Clearly, since a threshold is itself an estimate, and the better of two models often loses a few labels.
        """
        if self.ours.values.ndim == 1:
            return None
        bootstrap = Bootstrap(self.units, seed)
        for metric in _decision_metrics(rule, self.ours.values.shape[1]):
            ours, theirs = (
                np.nan_to_num(metric.of(bootstrap.totals(metric.tally(side, slice(None), True))))
                for side in (self.ours, self.theirs)
            )
            gains = metric.sign * (ours - theirs)
            floor_holds = rule.kind in _PRICE_OF_FLOOR and metric.name == rule.kind and ours[0] >= rule.value
            if gains[0] < -_CLEARLY * gains[1:].std() - 1e-9 and not floor_holds:
                return metric.name, float(ours[0]), float(theirs[0])
        return None


def _decision_metrics(rule: DecisionRule, classes: int) -> list[Metric]:
    """What the rule aims at; for a floor, also what is paid for it."""
    if rule.kind == "cost" and rule.costs is not None:
        return [expected_cost(rule.costs)]
    if classes > 2:
        return [METRICS["multiclass"][name] for name in ("accuracy", "f1_macro")]
    if rule.kind in _PRICE_OF_FLOOR:
        return [METRICS["binary"][name] for name in (rule.kind, _PRICE_OF_FLOOR[rule.kind])]
    return [METRICS["binary"]["f1"] if rule.kind == "f1" else METRICS["multiclass"]["f1_macro"]]


def head_to_head(review: ChampionReview, evaluation: Evaluation) -> HeadToHead | None:
    """On the challenger's test rows. A champion that was refitted answers for its own test rows as it did then."""
    champion, rows, ours = review.champion, review.rows, evaluation.test.scored
    data, test, labels = (
        evaluation.training.data,
        evaluation.training.split.test,
        list(evaluation.model.predictor.target.labels),
    )
    if rows is None or ours is None:
        return None
    seen = rows.trained | (rows.tested & champion.info.refit)
    unseen = (rows.new | rows.tested)[test] & ~np.isin(data.units[test], data.units[seen])
    parts, places = [], []
    if len(asked := np.flatnonzero(unseen)):
        scorer = champion.model.scorer(bad_rows="set_aside", watch=False)
        outputs = stored_call(scorer.score, champion_inputs(champion, data, test[asked]))
        answered = outputs["prediction"].notna().to_numpy()
        parts.append(as_scored(champion, outputs[answered], data.y[test[asked[answered]]], labels))
        places.append(asked[answered])
    if champion.info.refit and len(recalled := np.flatnonzero(rows.test_places[test] != NEW)):
        known, stored = KnownRows.from_arrays(champion.keys), rows.test_places[test[recalled]]
        values, chosen = in_label_order(
            known.test_values[stored], known.test_labels[stored], champion.info.labels, labels
        )
        parts.append(Scored(data.y[test[recalled]], values, values, chosen))
        places.append(recalled)
    if not parts:
        return None
    fair, theirs = np.concatenate(places), Scored.joined(parts)
    ours = ours.take(fair)
    return HeadToHead(ours, theirs._replace(weights=ours.weights), data.units[test[fair]])
