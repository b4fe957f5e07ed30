"""The catalogue as plain data, and as docs/methods.md: `python -m mlalgos.catalogue.listing > docs/methods.md`."""

from typing import Any

from mlalgos.catalogue import CATALOGUE
from mlalgos.catalogue.method import Method
from mlalgos.catalogue.representations import ENTRIES


def listing() -> dict[str, list[dict[str, Any]]]:
    found = {kind: [_described(kind, method) for method in methods.values()] for kind, methods in CATALOGUE.items()}
    found["representations"] = [
        {"name": one.name, "tasks": "C R", "use": f"Adds {one.shows}.", "limits": f"needs {one.needs}"}
        for one in ENTRIES
    ]
    return found


def _described(kind: str, method: Method) -> dict[str, Any]:
    tasks = (
        "binary"
        if method.binary_only
        else " ".join(["C"] * bool(method.classifier) + ["R"] * bool(method.regressor)) or "C R"
    )
    limits = [f"fitted on a sample above {method.max_rows:,} rows"] if method.max_rows else []
    limits += [f"skipped above {method.max_width:,} columns"] if method.max_width else []
    limits += [f"needs the extra `{method.extra}`"] if method.extra else []
    return {
        "name": method.name,
        "tasks": "" if kind == "clusterers" else tasks,
        "use": method.use,
        "limits": "; ".join(limits),
    }


def markdown() -> str:
    lines = ["# Methods", "", "Made from the catalogue, like `foldwise list`. C is classification and R regression."]
    lines += ["[Settings](settings.md#hyper-parameters) shows how to set a method's hyper-parameters."]
    for kind, methods in listing().items():
        lines += ["", f"## {kind.capitalize()}", "", "| name | for | when to use it | limits |", "|---|---|---|---|"]
        lines += ["| `{name}` | {tasks} | {use} | {limits} |".format(**method) for method in methods]
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown())
