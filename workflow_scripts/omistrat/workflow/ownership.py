"""The workflow changes only what it wrote."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from omistrat.config.locations import user_files
from omistrat.config.run import Config
from omistrat.errors import UserError
from omistrat.formats.patterns import existing_files, files_of
from omistrat.workflow.layout import COHORT_LAYOUT, INDEX_LAYOUT, FolderLayout
from omistrat.workflow.ledger import HIDDEN, Ledger

LISTED = 8


def require_safe_run(config: Config, cohorts: list[str], inputs_exist: bool = True) -> None:
    """Refuses a run of these cohorts that would lose a file, or that lacks one."""
    folders = {Path(config.results): INDEX_LAYOUT} | {Path(config.results, name): COHORT_LAYOUT for name in cohorts}
    simulated = [Path(config.results, name, "simulated") for name, cohort in config.cohorts.items() if cohort.simulate]
    for name in config.cohorts:
        for given in map(Path, user_files(config, name)):
            if given.parent in simulated:
                continue
            for path in files_of(given):
                if any(_is_written_to(path, folder, layout) for folder, layout in folders.items()):
                    raise UserError(
                        f"{path}: cohort '{name}' reads this file, and the run writes to the same place. "
                        "Move or copy it out of the results and name it there, or set `results` to another folder."
                    )
            if inputs_exist and name in cohorts:
                existing_files(given)
    foreign = [path for folder, layout in folders.items() for path in _foreign_files(folder, layout)]
    if foreign:
        more = [f"  and {len(foreign) - LISTED} more"] if len(foreign) > LISTED else []
        lines = [
            "The run would overwrite files that omistrat did not write, or that were changed since it did:",
            *(f"  {path}" for path in foreign[:LISTED]),
            *more,
            "Nothing was touched. Rename, move or delete them, or set `results` to another folder.",
        ]
        raise UserError("\n".join(lines))


def _is_written_to(path: Path, folder: Path, layout: FolderLayout) -> bool:
    """Under any spelling, and through any link."""
    real = path.resolve()
    if any((folder / name).resolve() == real for name in layout.results if name.endswith((path.name, real.name))):
        return True
    inside = any(
        real.is_relative_to((folder / part).resolve()) for part in ("work", "data/layers", "logs", "benchmarks")
    )
    return inside and any(other.resolve() == real for other in layout.workings_in(folder))


def _foreign_files(folder: Path, layout: FolderLayout) -> Iterator[Path]:
    ledger = Ledger(folder)
    parents = {folder / parent for name in (*layout.results, *layout.workings) for parent in Path(name).parents}
    yield from sorted(parent for parent in parents if parent.is_file())
    if ledger.exists():
        present = layout.results_in(folder)  # before the records are read, since a running job writes its record first
        written = {name: checksum for record in ledger.records().values() for name, checksum in record.results.items()}
        yield from (folder / name for name in present if not ledger.is_as_written(name, written.get(name)))
    elif folder.is_dir() and not _shows_an_earlier_run(folder):
        yield from (folder / name for name in layout.results_in(folder))
        yield from layout.workings_in(folder)


def _shows_an_earlier_run(folder: Path) -> bool:
    """For a folder without a ledger, as omistrat 0.2.0 wrote them and as a copy without hidden files is."""
    marks = {
        "provenance.json": [b'"omistrat": "'],
        "index.html": ["<title>All cohorts · omistrat</title>".encode()],
        "logs/check.log": [b"CPU seconds", b"\nomistrat: "],
        "logs/simulate.log": [b"CPU seconds"],
    }
    if not (folder / "index.html").exists():
        marks["_logs/index.log"] = [b""]
    texts = {name: (folder / name).read_bytes() for name in marks if (folder / name).is_file()}
    return any(mark in text for name, text in texts.items() for mark in marks[name])


def claim(folder: Path, layout: FolderLayout) -> Path | None:
    """Starts a folder's ledger. Results that no record vouches for are moved aside for good; returns where to."""
    ledger = Ledger(folder)
    unrecorded = [] if ledger.exists() else layout.results_in(folder)
    places = (folder / HIDDEN / f"earlier-{number}" for number in count(1))
    destination = next(place for place in places if not place.exists())
    ledger.set_aside(unrecorded, destination)
    ledger.create()
    return destination if unrecorded else None
