"""Tables of records, such as mutations or segments, whether all samples share one file or each has its own."""

from collections.abc import Iterator
from pathlib import Path

from omistrat.formats import text
from omistrat.formats.files import TextSize
from omistrat.formats.sample_names import shorter_names

RECORD_LIMIT = TextSize(line_count=150_000_000, byte_count=10_000_000_000)
"""Of a long table or of mutation calls, in all of a layer's files. A record takes 12 bytes of memory."""
SEGMENT_LIMIT = RECORD_LIMIT._replace(line_count=50_000_000)
"""A segment takes 32 bytes."""


def layouts_of(files: dict[str, Path]) -> Iterator[tuple[str, text.Layout]]:
    first = None
    for name, path in files.items():
        first = first or text.sniff(path)
        yield name, first if path == first.path else text.sniff_like(path, first)


def name_samples(inside: dict[str, list[str]]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """From the sample names inside each file: what to call those samples, by file; and each sample's aliases.

    A file's own name stands in where it names no sample, or the same one as every other file, such as TUMOR.
    """
    if len(inside) == 1 and any(inside.values()):
        return inside, {}
    all_alike = len({name for names in inside.values() for name in names}) == 1
    named = {file: names if names and not all_alike else [file] for file, names in inside.items()}
    shorter = shorter_names(list(inside))
    aliases = {
        names[0]: shorter[file] if names[0] == file else [names[0], file, *shorter[file]]
        for file, names in named.items()
        if len(names) == 1
    }
    return named, aliases
