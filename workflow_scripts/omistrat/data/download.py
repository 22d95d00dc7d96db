"""Fetching one file whole, or not at all."""

import json
import ssl
import sys
import time
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests
import urllib3
from isal.isal_zlib import error as InflateError
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from xopen import xopen

from omistrat.data.tables import write_json
from omistrat.errors import UserError
from omistrat.runtime.checksums import sha256_of

TIMEOUT = (15, 120)  # seconds to connect, and between bytes
BACK_OFF, LONGEST_WAIT = 1.0, 60.0
PIECE = 1 << 16
GZIP_MAGIC = b"\x1f\x8b"


class _Refused(Exception):
    """This address will not serve the file."""


class _Interrupted(Exception):
    """Another try may work."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class _WithOlderCipher(HTTPAdapter):
    """Offers, last, one cipher without forward secrecy: miRTarBase's host is said to need it."""

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        context = ssl.create_default_context()
        context.set_ciphers(":".join([*(cipher["name"] for cipher in context.get_ciphers()), "AES128-GCM-SHA256"]))
        return host, {**pool, "ssl_context": context}


def download(addresses: Sequence[str], target: Path, partial: Path, tries: int = 5) -> dict[str, Any]:
    """Saves the first address that yields an intact file, and returns its provenance.

    `partial` holds a cut transfer between tries, and between runs.
    """
    failures = []
    with requests.Session() as session:
        session.mount("https://", _WithOlderCipher())
        for address in addresses:
            for attempt in range(tries):
                try:
                    _transfer(session, address, partial)
                    _verify(address, partial)
                except _Refused as error:
                    failures.append(f"  {address}: {error}")
                    break
                except _Interrupted as error:
                    if attempt == tries - 1:
                        failures.append(f"  {address}: {error}, after {tries} tries")
                    else:
                        time.sleep(min(max(BACK_OFF * 2**attempt, error.wait), LONGEST_WAIT))
                else:
                    partial.replace(target)
                    _discard(partial)
                    return {"address": address, "date": datetime.now(UTC).date().isoformat()} | checksum(target)
    raise UserError("\n".join(["No address served the file:", *failures]))


def checksum(path: Path) -> dict[str, Any]:
    return {"bytes": path.stat().st_size, "sha256": sha256_of(path)}


def _origin(partial: Path) -> Path:
    return partial.with_name(partial.name + ".json")


def _discard(partial: Path) -> None:
    partial.unlink(missing_ok=True)
    _origin(partial).unlink(missing_ok=True)


def _version(address: str, response: requests.Response) -> str | None:
    """What tells this file from a later one at the same address. Without it, a transfer cannot safely resume."""
    validator = response.headers.get("ETag") or response.headers.get("Last-Modified")
    return validator and json.dumps([address, validator])


def _transfer(session: requests.Session, address: str, partial: Path) -> None:
    headers = {"Accept-Encoding": "identity"}
    started = _origin(partial).read_text() if _origin(partial).exists() and partial.exists() else None
    if started and json.loads(started)[0] == address:
        headers |= {"Range": f"bytes={partial.stat().st_size}-", "If-Range": json.loads(started)[1]}
    try:
        with session.get(address, headers=headers, stream=True, timeout=TIMEOUT) as response:
            status = response.status_code
            if status in (408, 429) or status >= 500:
                wait = response.headers.get("Retry-After", "")
                raise _Interrupted(f"HTTP {status}", float(wait) if wait.isdigit() else 0)
            if status not in (200, 206, 416):
                raise _Refused(f"HTTP {status}")
            done = partial.stat().st_size if status == 206 and started else 0
            continues = response.headers.get("Content-Range", "").startswith(f"bytes {done}-")
            if status != 200 and not (continues and _version(address, response) == started):
                _discard(partial)
                raise _Interrupted("the file changed on the server")
            _save(response, address, partial, done)
    except (requests.Timeout, urllib3.exceptions.HTTPError) as error:
        raise _Interrupted(f"the transfer was cut ({type(error).__name__})") from None
    except requests.RequestException as error:
        if isinstance(error.args[0], urllib3.exceptions.ProtocolError):
            raise _Interrupted("the connection was dropped") from None
        raise _Refused(f"no connection ({type(error).__name__})") from None


def _save(response: requests.Response, address: str, partial: Path, done: int) -> None:
    if not done:
        _discard(partial)
    if version := _version(address, response):
        _origin(partial).write_text(version)
    length = response.headers.get("Content-Length")
    total = done + int(length) if length else None
    name = address.rsplit("/", 1)[-1]
    with (
        partial.open("ab") as file,
        tqdm(desc=name, initial=done, total=total, unit="B", unit_scale=True, file=sys.stdout, mininterval=2) as bar,
    ):
        # urllib3 raises when fewer bytes arrive than were announced.
        for piece in response.raw.stream(PIECE, decode_content=False):
            bar.update(file.write(piece))
    if not length and not response.raw.chunked and not _is_gzip(partial):
        _discard(partial)
        raise _Refused("the server gave no length, so a cut transfer could not be told from a whole one")


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == GZIP_MAGIC


def _verify(address: str, partial: Path) -> None:
    try:
        with xopen(partial, "rb", threads=0) as file:
            start = file.read(1024).lstrip()
            while _is_gzip(partial) and file.read(1 << 24):  # gzip checks its length and checksum at the end
                pass
    except (OSError, EOFError, InflateError, zlib.error) as error:
        _discard(partial)
        raise _Interrupted(f"damaged gzip data ({error})") from None
    if not start or start.startswith(b"<") or (address.endswith(".gz") and not _is_gzip(partial)):
        _discard(partial)
        raise _Refused("it sent a web page or an empty file in place of the data")


def download_data_set(file: Path, addresses: list[str], destination: Path, partial: Path, record: Path) -> None:
    """One of Xena's, to `file`. `destination` is where it will end up."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_json(download(addresses, file, partial), record)
    except UserError as error:
        raise UserError(f"{error}\nFetch it on another machine and save it, gzipped or not, as {destination}") from None
