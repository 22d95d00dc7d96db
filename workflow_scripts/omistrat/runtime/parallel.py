"""Splitting work so that the result does not depend on how it was split."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from tqdm import tqdm


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Like `map`, on threads. Unlike `Executor.map`, it holds only a few items at a time."""
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def forked_map[T, R](function: Callable[[T], R], items: Sequence[T], processes: int) -> list[R]:
    """For pure Python, which threads cannot share. Forking spares the imports, and is safe only on Linux."""
    if processes == 1 or sys.platform != "linux":
        return list(map(function, items))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _end_with_parent) as pool:
        return list(pool.map(function, items))


def _end_with_parent() -> None:
    """A pool's workers would wait for ever for a parent that was killed."""

    def watch(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


@dataclass(frozen=True)
class Workers:
    """Who does a stage's tasks: some threads of one of several jobs."""

    threads: int = 1
    progress: bool = True
    job: int = 0
    jobs: int = 1

    def share[T](self, tasks: Sequence[T]) -> Sequence[T]:
        """The run of tasks that falls to this job."""
        return tasks[len(tasks) * self.job // self.jobs : len(tasks) * (self.job + 1) // self.jobs]

    def map[T, R](
        self, function: Callable[[T], R], tasks: Iterable[T], what: str, count: int | None = None
    ) -> Iterable[R]:
        """In order. A log gets a line of progress every few seconds, and a terminal or notebook a moving bar."""
        results = ordered_map(function, tasks, self.threads)
        if not self.progress:
            return results
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        return tqdm(results, what, len(tasks) if isinstance(tasks, Sized) else count, mininterval=0.2 if watched else 5)


ALONE = Workers(progress=False)


def available_cores() -> int:
    """Those that the process may run on, which under a scheduler are those of its job."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
