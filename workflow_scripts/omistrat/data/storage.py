"""Room on disk for the layers of a cohort that is read in Python."""

import shutil
import weakref
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp


@dataclass(frozen=True)
class Storage:
    """A temporary folder, which lasts as long as a layer refers to it or to a folder within it."""

    folder: Path
    parent: Storage | None = None

    @classmethod
    def temporary(cls) -> Storage:
        storage = cls(Path(mkdtemp(prefix="omistrat-")))
        weakref.finalize(storage, shutil.rmtree, storage.folder, ignore_errors=True)
        return storage

    def file(self, name: str) -> Path:
        """It lasts as long as this folder does."""
        return self.folder / f"{name}.arrow"

    def within(self, name: str) -> Storage:
        return Storage(Path(mkdtemp(prefix=name, dir=self.folder)), self)
