"""`--notify`: tell people, through Apprise, what they must act on. The URLs are never shown, logged or stored."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from schemas.columns import Finding
from schemas.errors import InputError, RunError, first_line, shorten
from schemas.monitoring import OutcomesResult
from schemas.results import PredictResult, RunResult

_TOLD = ("degraded", "broken_column", "drift", "unknown_label", "ambiguous_key")
_MOST_LINES = 12
UNDELIVERED = "A notice could not be delivered. Check the --notify URL, and that its service can be reached."


class Notified(Protocol):
    @property
    def notify(self) -> list[str]: ...
    @property
    def name(self) -> str | None: ...


@dataclass(frozen=True)
class Notice:
    kind: Literal["success", "warning", "failure"]
    title: str
    body: str


@contextmanager
def _services(urls: list[str]) -> Iterator[list[Any]]:
    """None for a URL that Apprise cannot read. Its log and urllib3's would quote parts of the URL."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        from apprise import Apprise, AppriseAsset

        # Declared as text, a column's name is escaped for services that take HTML.
        asset = AppriseAsset(app_id="Foldwise", body_format="text", image_url_mask="", image_url_logo="")
        yield [Apprise.instantiate(url, asset) for url in urls]
    finally:
        logging.disable(before)


def check_urls(urls: list[str]) -> None:
    """Before the work, since otherwise a slip would show only when a notice is missed."""
    if not urls:
        return
    with _services(urls) as services:
        if any(service is None for service in services):
            raise InputError(
                "--notify takes an Apprise URL, such as slack://TOKEN/CHANNEL or json://HOST/PATH. The one given is "
                "not; it is not shown, since it may hold a secret."
            )


def send(urls: list[str], notice: Notice) -> bool:
    """Whether every service took it. Never raises."""
    if not urls:
        return True
    try:
        with _services(urls) as services:
            from apprise import Apprise

            sent = Apprise(list(filter(None, services))).notify(notice.body, notice.title, notice.kind, "text")
            return bool(sent) and all(service is not None for service in services)
    except Exception:
        return False


def failure_notice(subject: str | None, job: str, error: Exception) -> Notice:
    worded = isinstance(error, InputError | RunError)
    cause = str(error) if worded else first_line(error)
    return Notice("failure", f"Foldwise{f', {subject}' if subject else ''}: {job} failed", shorten(cause, 1_500))


def result_notice[Result: (RunResult, PredictResult, OutcomesResult)](result: Result) -> Notice | None:
    """None where there is nothing to act on."""
    if isinstance(result, RunResult) and result.skipped:
        return None
    failed = [gate for gate in result.gates if not gate.passed]
    found = sorted((one for one in result.findings if one.code in _TOLD), key=lambda one: _TOLD.index(one.code))
    topics = ["a gate failed"] * bool(failed) + [finding.code for finding in found]
    lines = [gate.message for gate in failed] + [f"{finding.code}: {finding.message}" for finding in found]
    if isinstance(result, RunResult):
        topics = [f"version {result.version} is the champion"] * result.promoted + topics
        lines.insert(0, f"Trained version {result.version}. {result.promotion}")
    elif isinstance(result, PredictResult):
        lines.insert(
            0,
            f"Scored {result.rows:,} rows with version {result.version}"
            + f", to {result.out}" * bool(result.out)
            + ".",
        )
    if not topics:
        return None
    more = [f"And {len(lines) - _MOST_LINES:,} more."] if lines[_MOST_LINES:] else []
    return Notice(
        "failure" if failed else "warning" if found else "success",
        f"Foldwise, {result.name}: {', '.join(dict.fromkeys(topics))}",
        "\n".join(lines[:_MOST_LINES] + more),
    )


def told[Result: (RunResult, PredictResult, OutcomesResult)](urls: list[str], result: Result) -> Result:
    """The result, with a finding if its notice did not arrive."""
    if not urls or (notice := result_notice(result)) is None or send(urls, notice):
        return result
    return result.model_copy(update={"findings": [*result.findings, Finding("notice_failed", None, UNDELIVERED)]})


def notifying[Result: (RunResult, PredictResult, OutcomesResult)](
    settings: Notified, job: str, work: Callable[[], Result]
) -> Result:
    """Do the work, and tell of its failure or of what it found."""
    check_urls(settings.notify)
    try:
        result = work()
    except Exception as error:
        send(settings.notify, failure_notice(getattr(settings, "model_name", settings.name), job, error))
        raise
    return told(settings.notify, result)
