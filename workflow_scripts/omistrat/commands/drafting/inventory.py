"""The files of a download: archives unpacked, and each sample's files gathered under one pattern."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from omistrat.errors import UserError
from omistrat.formats import archives, cbioportal
from omistrat.formats.files import text_lines
from omistrat.formats.sample_names import shared_start

MIN_GROUP = 10  # files that are alike, to be taken for one file for each sample
MAX_SINGLE_FILES = 200
_OUR_OWN = ("results", "downloads/unpacked")
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


@dataclass
class Inventory:
    studies: list[Path] = field(default_factory=list)
    """cBioPortal's, as folders or archives."""
    patterns: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def take_inventory(source: Path, project: Path) -> Inventory:
    """`project` is the folder of the config, in which archives are unpacked."""
    found, skipped = Inventory(), [(project / name).resolve() for name in _OUR_OWN]
    files = [source] if source.is_file() else list(_walk(source, found, skipped))
    loose = [path for path in files if not archives.is_archive(path)]
    present = {(path.name, path.stat().st_size) for path in loose}
    for archive in filter(archives.is_archive, files):
        try:
            folder = archives.unpacked(archive, project / "downloads")
        except UserError as error:
            found.unreadable.append(str(error))
            continue
        if studies := cbioportal.studies_in(folder):
            is_unpacked_too = any(study.name == studies[0].name for study in found.studies)
            found.studies += [] if is_unpacked_too else [archive]
        else:
            loose += [path for path in _walk(folder, found, []) if (path.name, path.stat().st_size) not in present]
    found.patterns, found.files = _gather(loose)
    if len(found.files) > MAX_SINGLE_FILES:
        raise UserError(
            f"{source}: more than the limit of {MAX_SINGLE_FILES} unlike files. Name the folder of one study."
        )
    return found


def _walk(folder: Path, found: Inventory, skipped: list[Path]) -> Iterator[Path]:
    count = 0
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name for name in folders if name[0] not in "._" and Path(here, name).resolve() not in skipped
        )
        if any("meta_" in name for name in names) and Path(here) in cbioportal.studies_in(Path(here)):
            found.studies.append(Path(here))
            folders.clear()
            continue
        if (count := count + len(names)) > archives.MAX_FILES:
            raise UserError(
                f"{folder}: more than the limit of {archives.MAX_FILES:,} files. Name the folder of one study."
            )
        yield from filter(Path.is_file, (Path(here, name) for name in sorted(names) if name[0] not in ".~"))


def _gather(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """Files are alike if their names end alike and their tables begin alike, in one folder or each in its own."""
    patterns = []
    for levels in (1, 2, 3):
        by_name = defaultdict(list)
        for path in files:
            ending = re.split(_UUID, path.name)[-1] if re.search(_UUID, path.name) else path.name.partition(".")[2]
            by_name[Path(*path.parts[:-levels]), ending].append(path)
        for (folder, _), namesakes in by_name.items():
            by_start = defaultdict(list)
            for path in namesakes if len(namesakes) >= MIN_GROUP else ():
                by_start[_table_start(path)].append(path)
            for group in (group for group in by_start.values() if len(group) >= MIN_GROUP):
                patterns.append(Path(glob.escape(str(folder)), *["*"] * (levels - 1), _name_pattern(group)))
                files = sorted(set(files) - set(group))
    return patterns, files


def _table_start(path: Path) -> tuple[str, int] | None:
    with suppress(UserError):
        for line in islice(text_lines(path), 100):
            if not line.startswith("#"):
                cells = re.split("[\t,]", line)
                return cells[0], len(cells)
    return None


def _name_pattern(files: list[Path]) -> str:
    names = sorted({path.name for path in files})
    if len(names) == 1:
        return glob.escape(names[0])
    start, end = shared_start(names).rstrip("0123456789"), shared_start([name[::-1] for name in names])[::-1]
    return f"{glob.escape(start)}*{glob.escape(re.sub(r'^[^._-]*', '', end))}"
