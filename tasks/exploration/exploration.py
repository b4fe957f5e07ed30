"""The steps of an exploration, as plain functions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from schemas.errors import InputError, counted
from schemas.figures import number
from schemas.limits import MIN_ROWS
from schemas.results import AssociationRule
from schemas.settings import ExploreSettings
from tasks.exploration.comparing import SAMPLE_ROWS, Clusterings, Sample
from tasks.exploration.describing import ClusterProfile, UnusualRow, describe_clusters, unusual_rows
from tasks.exploration.rules import find_rules
from tasks.ingestion.table import Table
from tasks.model.clusters import ClusterAssigner, OutlierScorer, Space, nearest_cluster
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.table_model import TableModel
from tasks.preprocessing.wrapping import table_model
from tasks.runtime.progress import announce
from tasks.validation.dataset import Audit, audit_table

_FIT_ROWS = 10_000


@dataclass(frozen=True)
class PointSet:
    featurizer: Featurizer
    features: Features
    space: Space
    outlier_scorer: OutlierScorer
    sample: Sample


@dataclass(frozen=True)
class Exploration:
    audit: Audit
    clusterings: Clusterings
    model: TableModel
    assignments: pd.DataFrame
    profiles: list[ClusterProfile]
    unusual: list[UnusualRow]
    rules: list[AssociationRule]
    verdict: list[str]


def audit_without_target(table: Table, settings: ExploreSettings) -> Audit:
    announce("Checking the data")
    audit = audit_table(table, settings, {table.name(settings.labels, "--labels"): "labels"} if settings.labels else {})
    if len(audit.frame) < MIN_ROWS:
        raise InputError(f"Only {counted(len(audit.frame), 'row')}: at least {MIN_ROWS} are needed to explore.")
    audit.require_features()
    return audit


def to_points(audit: Audit, seed: int) -> PointSet:
    announce("Preparing the columns")
    featurizer = Featurizer([audit.columns[name] for name in audit.named("feature")], audit.frame)
    features = featurizer.transform(audit.frame)
    rows = np.random.default_rng(seed).permutation(len(features))[
        : max(SAMPLE_ROWS, min(_FIT_ROWS, 5_000_000 // len(featurizer.columns)))
    ]
    space, few = Space(featurizer, features.take(rows)), features.take(rows[:SAMPLE_ROWS])
    known = next((pd.factorize(audit.frame[name])[0][rows[:SAMPLE_ROWS]] for name in audit.named("labels")), None)
    outlier_scorer = OutlierScorer(space.dense(features.take(rows[: 2 * SAMPLE_ROWS]), pull_in=False), seed)
    return PointSet(
        featurizer,
        features,
        space,
        outlier_scorer,
        Sample(space.points(few), space.blurred_points(few, seed), known, seed),
    )


def discover(
    table: Table, audit: Audit, point_set: PointSet, found: Clusterings, settings: ExploreSettings
) -> Exploration:
    announce("Finding outliers and rules", 1.0)
    assigner = ClusterAssigner(
        point_set.space, nearest_cluster(point_set.sample.points, found.labels), point_set.outlier_scorer
    )
    outputs, frame = assigner.outputs(point_set.features), audit.frame[audit.named("feature")]
    # Rows that were set aside keep their place, with blanks.
    answers = pd.DataFrame(outputs, frame.index).astype({"cluster": "Int64"}).reindex(table.frame.index)
    names = table.frame[audit.named("identifier")].convert_dtypes()
    profiles, unusual = describe_clusters(frame, outputs["cluster"]), unusual_rows(frame, outputs["outlier_score"])
    rules = find_rules(frame, settings.min_support, settings.min_confidence)
    return Exploration(
        audit,
        found,
        table_model(audit, np.arange(len(frame)), point_set.featurizer, assigner, settings),
        pd.concat([names, answers], axis=1),
        profiles,
        unusual,
        rules,
        _verdict(found, unusual[0], rules, settings),
    )


def _verdict(
    found: Clusterings, strangest: UnusualRow, rules: list[AssociationRule], settings: ExploreSettings
) -> list[str]:
    if (winner := found.winner) is None:
        lines = [
            "The data has no real clusters: every way of dividing it cuts through dense regions, "
            "or changes with the sample."
        ]
        lines.append("Bands in the maps that only follow the levels of one column do not count as clusters.")
    else:
        scores = winner.metrics
        quality = f"(silhouette {number(scores['silhouette'])}, stability {number(scores['stability'])})"
        lines = [
            f"{winner.clusters} real clusters, found by {winner.label}: "
            f"a gap or a valley lies between each pair {quality}."
            if found.real
            else (
                f"{winner.clusters} segments, as asked, by {winner.label} {quality}. They are not real clusters: "
                "some run into each other."
            )
        ]
        if "adjusted_rand" in scores:
            lines.append(
                f"Against {settings.labels!r}, the adjusted Rand index is {number(scores['adjusted_rand'])} (1 is "
                "full agreement, 0 is chance)."
            )
    lines.append(f"The most unusual row is row {strangest.row}: {'; '.join(strangest.reasons)}.")
    if rules:
        rule = rules[0]
        lines.append(
            f"The strongest rule: where {' and '.join(rule.given)}, "
            f"{rule.then} in {rule.confidence:.0%} of the rows, {rule.lift:.1f} times the usual."
        )
    return lines
