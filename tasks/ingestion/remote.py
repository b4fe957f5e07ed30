"""Files behind a URL: S3 through pyarrow, and all else through fsspec."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from schemas.errors import InputError, RunError, SourceAway, first_line
from schemas.urls import hide_secrets


def file_name(url: str) -> str:
    return PurePosixPath(urlsplit(url).path if _is_web(url) else url).name or "table"


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http:", "https:"))


@contextmanager
def _reaching(url: str, verb: str = "read") -> Iterator[tuple[Any, str]]:
    """A file system and the path in it."""
    import fsspec

    shown = hide_secrets(url)
    try:
        if url.startswith("s3://"):
            from fsspec.implementations.arrow import ArrowFSWrapper
            from pyarrow.fs import S3FileSystem

            endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
            files = S3FileSystem(endpoint_override=endpoint) if endpoint else S3FileSystem.from_uri(url)[0]
            yield ArrowFSWrapper(files, skip_instance_cache=True), url.removeprefix("s3://")
        else:
            options = {"client_kwargs": {"trust_env": True}} if _is_web(url) else {}  # proxies and .netrc
            yield fsspec.url_to_fs(url, use_listings_cache=False, **options)
    except InputError, RunError:
        raise
    except Exception as error:
        # Each protocol has errors of its own, and fsspec wraps some as a missing file.
        cause = error.__cause__ or error
        words, status = hide_secrets(url, first_line(cause).replace(url, shown)), getattr(cause, "status", 0)
        if status == 404 or isinstance(cause, FileNotFoundError):
            raise InputError(f"There is no file {shown}.") from None
        if 400 <= status < 500 or isinstance(cause, ImportError | ValueError | PermissionError) or "ACCESS" in words:
            raise InputError(f"Cannot {verb} {shown}: {words}") from None
        raise SourceAway(f"Cannot {verb} {shown}: {words}") from None


def listing(url: str) -> list[str]:
    """The files that a URL names: itself, those in its folder, or those that match it. The web has only the first."""
    if _is_web(url):
        return [url]
    with _reaching(url) as (files, path):
        if not any(sign in path for sign in "*?[") and not files.isdir(path):
            return [url]
        found = files.glob(f"{path.rstrip('/')}/*" if files.isdir(path) else path, detail=True)
    # The URL up to its path holds the host and the login.
    root = url[: url.rindex(path.strip("/"))]
    return [root + name.lstrip("/") for name, about in found.items() if about["type"] == "file"]


def stamp(url: str) -> str | None:
    """What changes when the file does, if the store tells that without sending the file."""
    with _reaching(url) as (files, path):
        about = files.info(path)
    changed = about.get("ETag") or about.get("mtime")
    return f"{about['size']} {changed}" if changed else None


def exists(url: str) -> bool:
    with _reaching(url) as (files, path):
        return files.exists(path)


@contextmanager
def downloaded(url: str) -> Iterator[Path]:
    """A copy under the same name. The readers seek, and go over a file more than once."""
    with tempfile.TemporaryDirectory(prefix="foldwise-") as folder:
        copy = Path(folder, file_name(url))
        with _reaching(url) as (files, path):
            files.get_file(path, str(copy))
        yield copy


def upload(file: Path, url: str) -> None:
    if _is_web(url):
        raise InputError(f"Cannot write {hide_secrets(url)}: a web address can only be read.")
    with _reaching(url, "write") as (files, path), file.open("rb") as content, files.open(path, "wb") as target:
        shutil.copyfileobj(content, target)
