"""Taking a directory's outdated results out of use, either as a run starts or once `preflight` has passed."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from omistrat.workflow.layout import COHORT_LAYOUT, INDEX_LAYOUT
from omistrat.workflow.ledger import Ledger, Record
from omistrat.workflow.outdated import move_to_snapshot
from omistrat.workflow.ownership import claim


class Invalidation(BaseModel):
    directory: Path
    is_index: bool
    """True for the results directory itself, and False for a cohort's."""
    records: list[Record]
    """The outdated jobs."""

    def apply(self) -> None:
        if not self.is_index:
            self._move_results()
            return
        with suppress(FileNotFoundError):  # another cohort's `preflight` job is moving the same files
            self._move_results()

    def _move_results(self) -> None:
        ledger = Ledger(self.directory)
        move_to_snapshot(ledger, [record for record in self.records if ledger.read(record.name)])
        if destination := claim(self.directory, INDEX_LAYOUT if self.is_index else COHORT_LAYOUT):
            print(f"omistrat: results without a record of their inputs are kept in {destination}")
