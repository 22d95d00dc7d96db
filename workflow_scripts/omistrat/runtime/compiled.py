"""Numba decorators with an on-disk cache that many jobs can share.

All that leans on Numba beyond `njit` is here: its `numba:compiler_lock` event, `config.CACHE_DIR`, `cpu_target`,
and the `_nrt` option, which has no public counterpart. tests/test_compiled.py shows whether a new Numba honours each.
"""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.registry import cpu_target

from omistrat.runtime.usage import start_up_seconds


def _cache_folder() -> Path:
    """Named after all kernels' source, because Numba misses changes in a kernel that another file's kernel calls."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    digest = hashlib.sha256(
        b"".join(source for source in sources if b"from omistrat.runtime.compiled import" in source)
    ).hexdigest()
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root) / "omistrat" / f"kernels-{digest[:12]}"


CACHE = _cache_folder()


class _OneProcessAtATime(event.Listener):
    """Extends Numba's compiler lock across processes: one job compiles a kernel, and the others then load it."""

    def __init__(self) -> None:
        self._threads, self._depth, self._file = threading.RLock(), 0, -1

    def on_start(self, _: object) -> None:
        self._threads.acquire()
        self._depth += 1
        if self._depth == 1:
            self._started = time.thread_time()
            with suppress(OSError):  # a read-only cache needs no lock, and some file systems offer none
                CACHE.mkdir(parents=True, exist_ok=True)
                self._file = os.open(CACHE / "lock", os.O_WRONLY | os.O_CREAT)
                fcntl.flock(self._file, fcntl.LOCK_EX)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            start_up_seconds.append(time.thread_time() - self._started)
            if self._file >= 0:
                os.close(self._file)
                self._file = -1
        self._threads.release()


event.register("numba:compiler_lock", _OneProcessAtATime())


def prepare_numba() -> None:
    """Does the set-up that Numba otherwise does before its first kernel, for a process that is about to fork."""
    cpu_target.target_context.refresh()


def _compile[F: Callable[..., Any]](function: F, **options: object) -> F:
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE)
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual


def kernel[F: Callable[..., Any]](function: F) -> F:
    return _compile(function)


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Lets the compiler reorder floating-point sums, which it must do to vectorise them."""
    return _compile(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def bare_kernel[F: Callable[..., Any]](function: F) -> F:
    """For code that creates no arrays. Without reference counts, slices and calls cost nothing."""
    return _compile(function, _nrt=False, forceinline=True)
