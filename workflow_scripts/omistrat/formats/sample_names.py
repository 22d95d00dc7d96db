"""The names that a sample may go by, where a file or a column is named by a path."""

import os
import re
from collections import Counter
from collections.abc import Collection

_FILE = re.compile(r".+\.(bam|sam|cram|cel|idat|tab|results|counts?|sf|txt|tsv)(\.gz)?", re.IGNORECASE)
# What aligners and counting tools add to a sample's name.
_TAIL = re.compile(
    r"(^|[._-]|(?=Aligned|ReadsPerGene))(gz|bz2|txt|tsv|csv|tab|out|bam|sam|cram|cel|idat|sf|maf|seg|cns|results|"
    r"genes?|isoforms|counts?|htseq|rsem|star|quant|abundance|featurecounts?|readspergene|aligned|sorted|"
    r"sortedbycoord|markdup|dedup|accepted_hits)$",
    re.IGNORECASE,
)
_ACCESSION = re.compile(r"GSM\d+(?=[._-])")
_MARKS = "._- "


def are_paths(names: Collection[str]) -> bool:
    return sum(_FILE.fullmatch(name) is not None for name in names) * 2 > len(names)


def shared_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071 (by character, as is wanted)


def shorter_names(paths: Collection[str]) -> dict[str, list[str]]:
    """For each path: its plain name, and then other parts of it that are its alone and may be a sample's ID."""
    parts = {path: re.split(r"[/\\]", path) for path in paths}
    files = [pieces[-1] for pieces in parts.values()]
    prefix = len(shared_start(files).rpartition("_")[0]) + 1 if len(files) > 1 else 0
    suffix = len(shared_start([file[::-1] for file in files])) if len(files) > 1 else 0
    found = {}
    for path, (*folders, file) in parts.items():
        cuts = [file[:-length] for length in range(1, suffix + 1) if file[-length] in _MARKS]
        candidates = [_without_tails(file), *reversed(folders), file, *cuts, *_ACCESSION.findall(file)[:1]]
        candidates += [name[prefix:] for name in cuts if prefix > 1]
        found[path] = list(dict.fromkeys(filter(None, candidates)))
    uses = Counter(name for names in found.values() for name in names)
    return {path: [name for name in names if uses[name] == 1] for path, names in found.items()}


def _without_tails(file: str) -> str:
    while tail := _TAIL.search(file):
        file = file[: tail.start()]
    return file
