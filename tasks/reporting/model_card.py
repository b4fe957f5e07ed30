"""A model card in Markdown: what a model is for, what it was trained on, how it scored, and where it stops."""

from dataclasses import dataclass

from schemas.columns import SERIOUS
from schemas.errors import listed
from schemas.figures import number, span
from schemas.model_info import ModelInfo
from schemas.monitoring import Batch, InputColumn, RunFacts, VersionSummary
from tasks.reporting.markdown import plain_markdown

_BATCHES = 12
_HOLDS_ROWS = {
    True: "**This model holds training rows**, in encoded form. Guard it as you would the data.",
    False: "This model holds no training rows.",
    None: "**This model may hold training rows**: not all of its methods declare it. Guard it as you would the data.",
}
_USE = """```python
import mlflow.pyfunc
import pandas as pd

model = mlflow.pyfunc.load_model(".")  # this folder
predictions = model.predict(pd.read_csv("new.csv"))
```"""


@dataclass(frozen=True)
class CardFacts:
    name: str
    info: ModelInfo
    version: VersionSummary
    run: RunFacts
    columns: list[InputColumn]
    batches: list[Batch]
    holds_rows: bool | None
    requirements: list[str]
    typed: bool


def model_card(facts: CardFacts) -> str:
    parts = [
        f"# {plain_markdown(facts.name)}, version {facts.version.version}",
        _purpose(facts),
        "## Data",
        *_data(facts),
        "## Scores",
        *_scores(facts),
        "## Limits",
        "\n".join(f"- {plain_markdown(limit)}" for limit in _limits(facts)),
        "## Training rows",
        f"{_HOLDS_ROWS[facts.holds_rows]} Every model holds its columns' names, levels, common words and deciles, "
        "and a sample of each column's values, shuffled among similar rows.",
        "## Use",
        "It needs only `pip install -r requirements.txt`, and is a pickle: load it only if you trust its source.",
        _USE,
        _types_note(facts),
        f"It was fitted with {', '.join(facts.requirements)}.",
    ]
    # A card is also read as plain text, and a colon before a space starts no link.
    return "\n\n".join(parts).replace("&#58; ", ": ") + "\n"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([plain_markdown(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _purpose(facts: CardFacts) -> str:
    info, target = facts.info, repr("/".join(facts.info.problem.target))
    if info.task is None:
        purpose = "It assigns each row to a cluster."
    elif info.task == "binary":
        purpose = f"It gives the probability that {target} is {info.labels[1]!r} and not {info.labels[0]!r}"
        threshold = facts.run.threshold
        purpose += f", and predicts that from {number(threshold)} up." if threshold is not None else "."
    else:
        purpose = f"It predicts {target}" + (f", one of {listed(info.labels, 20)}." if info.labels else ", a number.")
    method = f" Its method is {facts.version.winner}." if facts.version.winner else ""
    return plain_markdown(
        f"{purpose}{method} Foldwise trained it on {facts.version.time[:10]}. {facts.version.promotion}"
    )


def _data(facts: CardFacts) -> list[str]:
    run, rows = facts.run, [[one.name, one.kind, one.type, f"{one.blank:.0%}"] for one in facts.columns]
    source = "The run that trained it has been deleted."
    if run.rows is not None:
        source = f"{run.rows:,} rows of {str(run.source).rpartition('/')[2]}. Its MLflow run is {run.run_id}."
    return [plain_markdown(source), _table(["input", "read as", "MLflow type", "blank in training"], rows)]


def _scores(facts: CardFacts) -> list[str]:
    info, test = facts.info, facts.version.test
    if not test:
        return ["It has no test scores."]
    rows = [
        [name, number(score), span(info.test_intervals[name]) if name in info.test_intervals else ""]
        for name, score in test.items()
    ]
    count = f"{info.test_rows:,} " if info.test_rows else ""
    refit = " It was then fitted again on all the rows, so these are the scores of its recipe." * info.refit
    weighted = f", weighted by {plain_markdown(repr(info.problem.weight))}" if info.problem.weight else ""
    parts = [
        f"On {count}test rows that played no part in choosing it{weighted}.{refit}",
        _table(["metric", "score", "95% interval"], rows),
    ]
    if scored := [batch for batch in facts.batches if batch.score is not None][-_BATCHES:]:
        live = [
            [one.time[:10], f"{one.matched:,}", f"{one.metric} {number(one.score or 0)}", "degraded" * one.degraded]
            for one in scored
        ]
        parts += ["In use:", _table(["scored", "rows with outcomes", "score", "finding"], live)]
    return parts


def _limits(facts: CardFacts) -> list[str]:
    problem = facts.info.problem
    if problem.time:
        tested = f"The test rows were the latest by {problem.time!r}. The scores hold while that period's patterns do."
    elif problem.group:
        tested = f"The test rows had values of {problem.group!r} that training had not. Later periods were not tested."
    else:
        tested = "The test rows were drawn at random, so the scores say nothing of later periods or other populations."
    return [
        *[tested] * bool(facts.version.test),
        "It learned associations, which need not be causes, and any bias that its data holds.",
        "This folder watches for no drift. A level that was not in the training data is scored as unknown.",
        *(finding.message for finding in facts.run.findings if finding.code in SERIOUS),
    ]


def _types_note(facts: CardFacts) -> str:
    if not facts.typed:
        return "Its signature takes any type, and the model checks the cells itself."
    return (
        "MLflow refuses a column whose type is not the one listed above, such as integers for a `double`. "
        "`foldwise.load` on this folder takes any spelling, as does a folder exported with `--no-typed`."
    )
