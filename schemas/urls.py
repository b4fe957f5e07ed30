"""URLs, which may hold secrets."""

import re

_SECRETS = re.compile(r"://[^:/@]*:(.*)@|[?&;](?:\w*(?:pass|pwd|secret|token|key)\w*|odbc_connect)=([^&]*)", re.I)


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"[\w+]{2,}://", source) is not None


def hide_secrets(url: str, text: str | None = None) -> str:
    """The text (by default the URL itself) with the URL's passwords starred out."""
    if text is None:
        return _SECRETS.sub(lambda hit: hit[0].replace(f":{hit[1]}@", ":***@").replace(f"={hit[2]}", "=***"), url)
    for secret in filter(None, (group for groups in _SECRETS.findall(url) for group in groups)):
        text = text.replace(secret, "***")
    return text
