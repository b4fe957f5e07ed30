"""`--require`: bars that the test scores must clear. `--fail-on`: findings that must not occur."""

import operator

from schemas.columns import Finding
from schemas.errors import counted
from schemas.figures import number
from schemas.results import Gate
from schemas.settings.training import requirement
from tasks.metrics.definitions import built_in_names, choose_metric
from tasks.metrics.own import is_own_metric, own_metric_name

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def check_gate_names(rules: list[str], task: str, metric: str | None) -> None:
    own = own_metric_name(metric) if metric and is_own_metric(metric) else None
    for name, _, _ in map(requirement, rules):
        if name != own:
            choose_metric(name, task)


def run_gates(rules: list[str], task: str, scores: dict[str, float]) -> list[Gate]:
    """A score that cannot be computed does not pass."""
    gates = []
    for rule in rules:
        name, comparison, bar = requirement(rule)
        name = choose_metric(name, task).name if name in built_in_names() else name
        score = scores.get(name)
        passed = score is not None and _COMPARISONS[comparison](score, bar)
        found = f"there is no test score for {name}" if score is None else f"{name} is {number(score)} on the test rows"
        gates.append(Gate(rule=rule, passed=passed, message=f"{rule} {'holds' if passed else 'fails'}: {found}"))
    return gates


def finding_gates(codes: list[str], findings: list[Finding]) -> list[Gate]:
    gates = []
    for code in dict.fromkeys(codes):
        found = [finding for finding in findings if finding.code == code]
        outcome = f"fails: {counted(len(found), 'such finding')}" if found else "holds: no such finding"
        gates.append(Gate(rule=code, passed=not found, message=f"--fail-on {code} {outcome}"))
    return gates
