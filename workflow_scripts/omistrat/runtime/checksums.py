"""SHA-256 of files, remembered for the large ones so that an unchanged run reads none of them."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

CACHE = Path(".snakemake", "omistrat", "checksums")
SMALL_BYTES = 1_000_000
SETTLED_SECONDS = 2  # some file systems count whole seconds, so a newer file could change again unseen


def sha256_of(path: Path) -> str:
    """`mv`, `cp -p` and `rsync -a` keep a file's size and modification time, but not its change time."""
    status = path.stat()
    state = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    entry = CACHE / hashlib.sha256(bytes(path.absolute())).hexdigest()[:32]
    worth_keeping = status.st_size > SMALL_BYTES and time.time() - status.st_ctime > SETTLED_SECONDS
    if worth_keeping:
        with suppress(OSError, ValueError):
            remembered_state, digest = json.loads(entry.read_bytes())
            if remembered_state == state:
                return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if worth_keeping and CACHE.parent.is_dir():
        with suppress(OSError):
            write_whole(entry, json.dumps([state, digest]))
    return digest


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old text or the new, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}")
    try:
        partial.write_text(text)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
