"""Paths that stand for several files, such as `counts/*.tsv`. Imports nothing heavy."""

import glob
import hashlib
import os
from pathlib import Path

from omistrat.errors import UserError, no_such_file
from omistrat.runtime.checksums import sha256_of


def is_pattern(path: str | Path) -> bool:
    """A file that has brackets in its name is that file."""
    return any(mark in str(path) for mark in "*?[") and not Path(path).exists()


def files_of(path: str | Path) -> list[Path]:
    """The files that a pattern matches, by name; or the one file of a plain path, whether or not it exists."""
    if not is_pattern(path):
        return [Path(path)]
    matches = glob.iglob(str(path), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    return sorted(filter(Path.is_file, map(Path, matches)))


def existing_files(path: str | Path) -> list[Path]:
    files = files_of(path)
    if not files:
        raise UserError(f"{path}: no file matches this pattern. Relative paths start from the folder you run in.")
    if files[0].is_dir():
        raise UserError(f"{path}: a folder, where a file is needed. For the files in it, give a pattern: {path}/*.tsv")
    if not files[0].exists():
        raise no_such_file(path)
    return files


def name_within(pattern: Path, file: Path) -> str:
    """The file's path from the last folder that the pattern fixes."""
    fixed = next(place for place, part in enumerate(pattern.parts) if any(mark in part for mark in "*?["))
    return os.path.relpath(file, Path(*pattern.parts[:fixed]))


def source_checksum(path: Path) -> str:
    """A pattern's covers its files' names too, since those name the samples."""
    if not is_pattern(path):
        return sha256_of(path)
    lines = (f"{sha256_of(file)} {name_within(path, file)}\n" for file in files_of(path))
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
