"""URLs, which may hold secrets. SQLAlchemy reads them, and is imported only for one that could hold any."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus

from schemas.errors import InputError

_SCHEME = re.compile(r"[\w+][\w+.:-]+://")
_FILE_SCHEMES = {"http", "https", "ftp", "sftp", "smb", "file", "s3", "gs", "gcs", "az", "abfs", "abfss", "hdfs"}
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|key|credential|signature|^sig$|^odbc_connect$", re.I)
# In a driver's own connection string, which stands as a query's value or after the database's name.
_INNER_SECRET = re.compile(r"(?:pwd|password|secret|token)\s*=\s*(\{.*\}|[^;]+)", re.I)
_PASSWORD_WITH_AT = re.compile(r"^([^/]*//[^:/]*:)([^@]*@[^/?]*)(?=@)")


def is_url(source: object) -> bool:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def is_database(source: object) -> bool:
    return is_url(source) and str(source).partition(":")[0].lower() not in _FILE_SCHEMES


def parse_url(text: str) -> Any:
    """SQLAlchemy's URL. One that it would misread is refused, or part of a password could pass for the host."""
    from sqlalchemy import exc, make_url

    # SQLAlchemy ends a password at its first @, but no host has one.
    text = _PASSWORD_WITH_AT.sub(lambda hit: hit[1] + hit[2].replace("@", "%40"), text)
    try:
        # Without its escapes, so that only an @ that was typed as such counts.
        if not _is_misread(make_url(text.replace("%", ""), keep_blank_values=True)):
            return make_url(text)
    except exc.ArgumentError, ValueError:
        pass
    raise InputError(
        "The URL cannot be read as dialect://user:password@host:port/database. "
        "Inside a name, a password or a value, write @ as %40, / as %2F and ? as %3F."
    )


def _is_misread(url: Any) -> bool:
    if url.password is not None:
        login_cut_short = "@" in f"{url.host}{url.database}{list(url.query)}"
    else:
        login_cut_short = bool(url.host) and ":" in (url.database or "") and "@" in f"{url.database}{url.query}"
    query_taken_for_login = "?" in (url.username or "") or re.match(r"\d+(/[^?]*)?\?\w+=", url.password or "")
    return bool(login_cut_short or query_taken_for_login)


def _may_hold_secrets(url: str) -> bool:
    return is_url(url) and ("@" in url or "=" in url)


def _secret_values(url: Any) -> dict[str, tuple[str, ...]]:
    return {
        key: values
        for key, values in url.normalized_query.items()
        if _SECRET_KEY.search(key) or any(map(_INNER_SECRET.search, values))
    }


def replace_secrets(text: str, stand_in: Callable[[str], str]) -> str:
    """The URL with `stand_in(name)` for each secret. One that cannot be read is hidden whole."""
    if not _may_hold_secrets(text):
        return text
    try:
        url = parse_url(text)
    except InputError:
        return f"{text.partition('://')[0]}://***"
    secrets = _secret_values(url)
    shown = url.set(query={}, database="" if url.database is not None else None).render_as_string()
    shown = shown.replace(":***@", f":{stand_in('password')}@")
    # The database's name stays as it was typed, since the model is named after it.
    shown += url.database if url.database and url.database in text else quote(url.database or "")
    shown = _INNER_SECRET.sub(lambda hit: hit[0].removesuffix(hit[1]) + stand_in("password"), shown)
    pairs = [
        f"{quote_plus(key)}={stand_in(key) if key in secrets else quote_plus(value, safe='/:')}"
        for key, values in url.normalized_query.items()
        for value in values
    ]
    return shown + ("?" + "&".join(pairs) if pairs else "")


def hide_secrets(url: str, text: str | None = None) -> str:
    """The text (by default the URL itself) with the URL's secrets starred out."""
    shown = replace_secrets(url, lambda _: "***")
    if text is None:
        return shown
    for secret in sorted(_spellings(url), key=len, reverse=True):
        text = shown.join(part.replace(secret, "***") for part in text.replace(url, shown).split(shown))
    return text


def _spellings(text: str) -> set[str]:
    """Each form in which a message may quote one of the URL's secrets."""
    if not _may_hold_secrets(text):
        return set()
    try:
        url = parse_url(text)
    except InputError:
        return set(re.findall(r"\w{3,}", text.partition("://")[2])) | {text}
    values = [value for group in _secret_values(url).values() for value in group]
    inner = [found for value in [*values, url.database or ""] for found in _INNER_SECRET.findall(value)]
    secrets = filter(None, [url.password, *values, *inner])
    return {form for secret in secrets for form in (secret, quote(secret, safe=""), quote_plus(secret))}


def without_login(address: str) -> str:
    """A web address, for a link."""
    return re.sub(r"://.*@", "://", hide_secrets(address).partition("?")[0]).rstrip("/")
