"""The candidates that a search starts with: the portfolio's rows, under the user's settings."""

from dataclasses import replace

import numpy as np

from mlalgos import portfolio
from mlalgos.catalogue.representations import ENTRIES
from mlalgos.numerics.weights import weights_of
from mlalgos.portfolio import Problem
from schemas.limits import RARE_SHARE
from schemas.settings import Settings
from tasks.model.representations.crossing import codes_tell
from tasks.training.candidates import NONE, Candidate, Step
from tasks.training.contents import sample_step
from tasks.training.fold_fitter import FoldFitter
from tasks.training.grid import named_grid, variants


def initial_candidates(
    fitter: FoldFitter, settings: Settings
) -> tuple[list[Candidate], list[Candidate], list[Candidate]]:
    """The candidates that must be tried; those that follow as the budget allows; and those that seldom win, and so
    wait until the leaders have finished: the dearer ablations of a resampler and a reducer, and the later rows."""
    problem, classification = _problem(fitter, settings), fitter.rows.classes > 0
    shown, reducer = problem, NONE
    if len(fitter.featurizer.names) > portfolio.WIDE_COLUMNS and not (settings.reducers or settings.monotone):
        stated = variants(portfolio.WIDE_REDUCER, settings, None, classification)[0]
        shown = replace(problem, shape=replace(problem.shape, width=portfolio.KEPT_COLUMNS))
        reducer = Step(stated.name, portfolio.WIDE_SETTINGS | stated.params)
    entries = _from_portfolio(shown, reducer)
    models = settings.models or [entry.model.name for entry in entries[:2]]
    named = named_grid(settings, classification, models, [()])
    if not settings.models:
        # The quickest model stays plain as well, to show what the representations add.
        quickest = [candidate for candidate in named if candidate.model.name == models[0] and problem.representations]
        named = quickest + named_grid(settings, classification, models, [problem.representations])

    plain = [one for one in named if one.resampler == one.reducer == NONE and not one.method.columns]
    plain = [one for one in plain if settings.models or one.representations == problem.representations]
    strong = [one for one in plain[1:] if one.model.name == portfolio.ABLATED_MODEL]
    ablations = [one for base in plain[:1] + strong[:1] for one in _ablations(base, problem, settings)]
    required = [ablation for ablation in ablations if ablation.model == plain[0].model]

    allowed = {candidate.model.name for candidate in named if candidate.own is None}

    def as_stated(entries: list[Candidate]) -> list[Candidate]:
        return [
            replace(entry, model=Step(name, entry.model.params | step.params), multiclass=settings.multiclass)
            for entry in entries
            if (name := entry.model.name) in allowed or not settings.models
            for step in variants(name, settings, entry.method, classification)
        ]

    optional = as_stated(entries)
    later = as_stated(_from_portfolio(shown, reducer, later=True)) if settings.time_limit else []
    if settings.models:
        choices = [problem.representations, ("codes",) * problem.has_codes + problem.representations]
        optional = named_grid(settings, classification, models, list(filter(None, dict.fromkeys(choices)))) + optional
    return [*named, *required], optional, [one for one in ablations if one not in required] + later


def usual_representations(fitter: FoldFitter, settings: Settings) -> tuple[str, ...]:
    """Those that add few columns, and so are given to most candidates. Codes add many, and have their own."""
    allowed = settings.representations or [
        one.name for one in ENTRIES if one.promising(fitter.shape) and not settings.exhaustive
    ]
    return tuple(one.name for one in ENTRIES if one.name in allowed and one.name != "codes" and one.width(fitter.shape))


def _has_codes(fitter: FoldFitter, settings: Settings) -> bool:
    if settings.representations or not fitter.contents.codes:
        return "codes" in settings.representations and fitter.contents.codes > 0
    rows = np.arange(0, len(fitter.features), sample_step(fitter.features))
    targets = fitter.batches.targets(rows, weights_of(fitter.rows.weights, rows))
    return codes_tell(fitter.featurizer, fitter.features.values[rows], targets)


def _problem(fitter: FoldFitter, settings: Settings) -> Problem:
    y, classes = fitter.rows.y, fitter.rows.classes
    return Problem(
        fitter.shape,
        imbalanced=classes > 0 and (counts := np.bincount(y, fitter.rows.weights)).min() < RARE_SHARE * counts.sum(),
        skewed=not classes and y.min() >= 0 and y.mean() > np.median(y) + 0.15 * y.std(),
        has_text=bool(fitter.featurizer.counted),
        has_codes=_has_codes(fitter, settings),
        representations=usual_representations(fitter, settings),
    )


def _from_portfolio(problem: Problem, reducer: Step, later: bool = False) -> list[Candidate]:
    return [
        Candidate(
            Step(row.model, dict(row.params(problem))),
            NONE,
            reducer,
            row.encoding,
            row.log_target,
            representations=row.representations(problem),
        )
        for row in portfolio.rows_for(problem, later)
    ]


def _ablations(plain: Candidate, problem: Problem, settings: Settings) -> list[Candidate]:
    """The candidate with a resampler and with a reducer, unless the user names their own."""
    found = []
    if problem.imbalanced and not settings.resamplers:
        found += [
            replace(plain, resampler=step) for step in variants(portfolio.ABLATED_RESAMPLER, settings, None, True)
        ]
    if not settings.reducers:
        found += [replace(plain, reducer=step) for step in variants(portfolio.ABLATED_REDUCER, settings, None, True)]
    return found
