"""Compressed files and archives, unpacked within the stated limits."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Any

import pyarrow as pa

from schemas.errors import InputError, listed
from schemas.limits import check_unpacked
from tasks.ingestion.source import Reading, first_bytes

# Each compression's signature, and how to open it.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
    "Zstandard": (rb"\x28\xb5\x2f\xfd", lambda file: pa.CompressedInputStream(file, "zstd")),
    "LZ4": (rb"\x04\x22\x4d\x18", lambda file: pa.CompressedInputStream(file, "lz4")),
}
_MOST_LAYERS = 3
_HIDDEN = re.compile(r"/$|(^|/)(\.[^./]|__MACOSX)")
_NO_TABLE = re.compile(r"(?i)readme|licen[cs]e|\.(md|pdf|names)$")


def unpacked(file: IO[bytes], name: str, stack: ExitStack, reading: Reading) -> IO[bytes]:
    """The table inside, or the file itself. A workbook is a zip too, and stays as it is."""
    packed = file.seek(0, io.SEEK_END)
    for _ in range(_MOST_LAYERS + 1):
        if (inner := _opened(file, name, packed, stack, reading)) is None:
            file.seek(0)
            return file
        file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        while block := inner.read(1 << 22):
            check_unpacked(file.tell() + len(block), packed)
            file.write(block)
    raise InputError(f"{name} is packed more than {_MOST_LAYERS} times over. Unpack it.")


def _opened(file: IO[bytes], name: str, packed: int, stack: ExitStack, reading: Reading) -> IO[bytes] | None:
    start = first_bytes(file, 265)
    for compression, (signature, opener) in _COMPRESSIONS.items():
        if re.match(signature, start):
            reading.say(compression)
            return stack.enter_context(opener(file))
    if start.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(file))
        check_unpacked(sum(member.file_size for member in archive.infolist()), packed)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return None
        return stack.enter_context(archive.open(_only_table(archive.namelist(), name, "zip", reading)))
    if start[257:] in (b"ustar\x0000", b"ustar  \x00"):
        tar = stack.enter_context(tarfile.TarFile(fileobj=file))
        return tar.extractfile(_only_table([member.name for member in tar if member.isfile()], name, "tar", reading))
    return None


def _only_table(members: list[str], name: str, kind: str, reading: Reading) -> str:
    members = [member for member in members if not _HIDDEN.search(member)]
    tables = [member for member in members if not _NO_TABLE.search(member)]
    if len(tables) != 1:
        raise InputError(f"{name} must hold one table, but holds {listed(members) or 'none'}. Unpack it.")
    reading.say(f"{kind}, member {tables[0]!r}")
    return tables[0]
