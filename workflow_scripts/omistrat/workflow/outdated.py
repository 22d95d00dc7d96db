"""Where the outputs of outdated jobs are kept, until they are restored or their cohort has finished anew.

Each invalidation fills one snapshot: `.omistrat/outdated`, then `outdated-2` and so on. A snapshot is laid out like the
directory that it came from, with a ledger of its own.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from omistrat.workflow.ledger import HIDDEN, Ledger, Record, remove

SNAPSHOT_NAME = "outdated"


def list_snapshots(ledger: Ledger) -> list[Ledger]:
    return [Ledger(directory) for directory in sorted(ledger.folder.glob(f"{HIDDEN}/{SNAPSHOT_NAME}*"))]


def move_to_snapshot(ledger: Ledger, records: Sequence[Record]) -> None:
    """Take these jobs' outputs out of use, without overwriting those of an earlier invalidation."""
    names = (SNAPSHOT_NAME if number == 1 else f"{SNAPSHOT_NAME}-{number}" for number in count(1))
    snapshots = (Ledger(ledger.folder / HIDDEN / name) for name in names)
    snapshot = next(snapshot for snapshot in snapshots if not any(map(snapshot.has_files_of, records)))
    # Newest first, so that an interruption leaves no job in place without those that it depends on.
    for record in sorted(records, key=lambda record: record.available_since, reverse=True):
        ledger.move_job(record, snapshot)


def discard_replaced_outputs(ledger: Ledger) -> None:
    """For a directory that has finished. Only results without a successor stay, such as those of a disabled step."""
    for snapshot in list_snapshots(ledger):
        for record in snapshot.records().values():
            if not record.results or ledger.has_files_of(record):
                for name in (*record.workings, record.log, record.benchmark):
                    remove(snapshot.folder / name)
                snapshot.delete_record(record)
        for directory, _, file_names in snapshot.folder.walk(top_down=False):
            for path in (directory / name for name in file_names):
                if os.path.lexists(ledger.folder / path.relative_to(snapshot.folder)):
                    path.unlink()
            with suppress(OSError):  # not empty
                directory.rmdir()
