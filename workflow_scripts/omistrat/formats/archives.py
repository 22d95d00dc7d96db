"""Unpacking a portal's tar file, once. Imports nothing heavy."""

import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from xopen import xopen

from omistrat.errors import UserError
from omistrat.runtime.checksums import sha256_of

SUFFIXES = (".tar", ".tar.gz", ".tgz")
MAX_BYTES, MAX_FILES = 100_000_000_000, 200_000
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 100, 2_000_000_000
"""An archive may unpack to this many times its size, or to this many bytes. Portals' archives expand about tenfold."""


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


def unpacked(archive: Path, downloads: Path) -> Path:
    """The folder of its files. It is named by the archive's content, so a replaced archive is unpacked anew."""
    folder = downloads / "unpacked" / sha256_of(archive)[:12]
    if not folder.is_dir():
        partial = folder.with_name(f".{uuid4().hex}")
        partial.mkdir(parents=True)
        try:
            _require_size(archive)
            _extract(archive, partial)
            if not folder.is_dir():  # another run may have been quicker
                partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return folder


def _require_size(archive: Path) -> None:
    """From the members' headers, before anything is written."""
    max_bytes = min(MAX_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.stat().st_size))
    byte_count = 0
    with _open_tar(archive) as tar:
        for file_count, member in enumerate(tar, 1):
            byte_count += member.size
            if byte_count > max_bytes or file_count > MAX_FILES:
                limit = f"{MAX_FILES:,} files" if file_count > MAX_FILES else f"{max_bytes / 1e9:.1f} GB"
                raise UserError(
                    f"{archive}: unpacks to more than the limit of {limit} for an archive of its size. "
                    "Unpack what you need, and name the folder."
                )


def _extract(archive: Path, folder: Path) -> None:
    with _open_tar(archive) as tar:
        for member in filter(tarfile.TarInfo.isfile, tar):
            tar.extract(member, folder, filter="data")


@contextmanager
def _open_tar(archive: Path) -> Iterator[tarfile.TarFile]:
    from isal.isal_zlib import error as inflate_error

    try:
        with xopen(archive, "rb", threads=0) as stream, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
            yield tar
    except MemoryError:
        raise UserError(f"{archive}: out of memory while unpacking it. Unpack it, and name the folder.") from None
    except (tarfile.TarError, EOFError, OSError, inflate_error) as error:
        raise UserError(
            f"{archive}: cannot be unpacked ({error}). Download it again, or unpack it and name the folder."
        ) from None
