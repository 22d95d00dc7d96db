"""One file for each sample, as counting tools and the GDC write them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from omistrat.errors import UserError, examples
from omistrat.formats import text
from omistrat.formats.chunks import ColumnParser
from omistrat.formats.files import TextSize, require_size
from omistrat.formats.headers import choose_measure, find_id_column, symbol_column
from omistrat.formats.matrices import CELLS_AT_ONCE, AssembledMatrix, Rows
from omistrat.formats.numbers import is_missing, looks_like_number
from omistrat.formats.row_names import describes_rows
from omistrat.formats.sample_names import shorter_names
from omistrat.runtime.parallel import ordered_map

SAMPLE_FILE_LIMIT = TextSize(line_count=5_000_000, byte_count=1_000_000_000)


class Tool(NamedTuple):
    name: str
    names: str
    """The column of feature names."""
    scales: Mapping[str, str | None]
    """The columns of values, best first."""


_STAR = dict.fromkeys(["unstranded", "stranded_first", "stranded_second"], "counts")
_RSEM = {"expected_count": "counts", "TPM": "tpm", "FPKM": "tpm"}
TOOLS = [
    Tool("STAR", "gene_id", _STAR | dict.fromkeys(["tpm_unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"], "tpm")),
    Tool("salmon", "Name", {"NumReads": "counts", "TPM": "tpm"}),
    Tool("kallisto", "target_id", {"est_counts": "counts", "tpm": "tpm"}),
    Tool("RSEM", "transcript_id", _RSEM),
    Tool("RSEM", "gene_id", _RSEM),
    Tool("HTSeq", "feature", {"htseq_count": "counts"}),
    Tool("GDC miRNA", "miRNA_ID", {"read_count": "counts", "reads_per_million_miRNA_mapped": "tpm"}),
    Tool("GDC RPPA", "peptide_target", {"protein_expression": "raw"}),
    Tool("GDC copy number", "gene_id", {"copy_number": None}),
]
_HTSEQ_TALLY = re.compile(r"(__)?(no_feature|alignment_not_unique)")


def tool_of(header: Sequence[str]) -> Tool | None:
    return next((tool for tool in TOOLS if tool.names in header and next(iter(tool.scales)) in header), None)


def with_header(layout: text.Layout) -> text.Layout:
    """STAR's and HTSeq's own files have none."""
    first, rest = layout.header, layout.first_rows
    if not (looks_like_number(first[-1]) or is_missing(first[-1])) or not rest:
        return layout
    if first[0] == "N_unmapped" and len(first) == 4:
        return layout.headed(["gene_id", *_STAR])
    # A matrix of one numbered sample has a title above its names.
    if len(first) <= 3 and not describes_rows(first[0]) and symbol_column({0: first[0]}) is None:
        require_size(layout.path, *SAMPLE_FILE_LIMIT)
        counted = any(_HTSEQ_TALLY.match(line) for line in layout.lines())
        return layout.headed(["feature", *["gene_name"] * (len(first) - 2), "htseq_count" if counted else "value"])
    return layout


class SampleFiles(AssembledMatrix):
    """`files` are by the name of their sample."""

    def __init__(self, pattern: Path, files: dict[str, Path], id_column: str | None, column: str | None) -> None:
        self._files = list(files.values())
        require_size(self._files[0], *SAMPLE_FILE_LIMIT)
        self._as_found = text.sniff(self._files[0])
        self._first = layout = with_header(self._as_found)
        header, tool = layout.header, tool_of(layout.header)
        self._names_at = find_id_column(header, id_column) if id_column else header.index(tool.names) if tool else 0
        offered = {
            name: at
            for at, name in enumerate(header)
            if at != self._names_at
            and not describes_rows(name)
            and all(looks_like_number(row[at]) or is_missing(row[at]) for row in layout.first_rows)
        }
        if not tool and len(offered) > 10:
            raise UserError(
                f"{self._files[0]}: it holds {len(offered)} columns of numbers, but a pattern takes one file for each "
                "sample. Name one matrix, or narrow the pattern."
            )
        measure = choose_measure(self._files[0], list(offered), column, tool.scales if tool else ())
        self._values_at, self.scale = offered[measure], tool.scales.get(measure) if tool else None
        self._parser = ColumnParser.of(layout, [self._names_at], [self._values_at])
        (self._ids,), _ = self._parser.whole()
        # salmon and kallisto keep the whole of GENCODE's FASTA header as the name.
        features = pc.replace_substring_regex(pc.utf8_trim_whitespace(self._ids), r"^(ENS[^|]+)\|ENS.*", r"\1")
        super().__init__(pattern, header[self._names_at], features.to_pylist(), list(files))
        self.format = f"{len(files):,} {tool.name + ' ' if tool else ''}files, column '{measure}'"

    def aliases(self) -> dict[str, list[str]]:
        return shorter_names(self.columns.values())

    def annotation(self) -> pd.DataFrame | None:
        column = symbol_column(dict(enumerate(self._first.header)))
        if column in (None, self._names_at):
            fields = [name.split("|") for name in self._ids.to_pylist()]
            return pd.DataFrame({"gene": [parts[5] if len(parts) > 7 else "" for parts in fields]}, self._features)
        _, symbols = ColumnParser.of(self._first, [self._names_at, column]).whole().texts
        return pd.DataFrame({"gene": symbols.to_pylist()}, self._features)

    def _read(self, path: Path) -> np.ndarray:
        require_size(path, *SAMPLE_FILE_LIMIT)
        layout = self._layout_of(path)
        (ids,), values = replace(self._parser, layout=layout).whole()
        if ids.equals(self._ids):
            return values[:, 0]
        rows = pc.index_in(self._ids, ids)
        if len(ids) != len(self._ids) or rows.null_count or len(ids.unique()) < len(ids):
            odd = sorted(set(ids.to_pylist()) ^ set(self._ids.to_pylist()))
            raise UserError(
                f"{path}: its {len(ids):,} features differ from the {len(self._ids):,} of {self._files[0]} "
                f"({examples(odd)}). One is cut short or of another annotation. Replace it, or narrow the pattern."
            )
        return values[rows.to_numpy(), 0]

    def _layout_of(self, path: Path) -> text.Layout:
        if self._first is not self._as_found:
            return text.headerless_like(path, self._first)
        layout, expected = text.sniff_like(path, self._first), self._first.header
        # featureCounts heads the values with the sample's own name.
        differing = {at for at, (one, other) in enumerate(zip(layout.header, expected, strict=False)) if one != other}
        if len(layout.header) != len(expected) or differing - (set() if tool_of(expected) else {self._values_at}):
            raise UserError(
                f"{path}: its columns ({examples(layout.header)}) differ from those of {self._files[0]} "
                f"({examples(expected)}). Narrow the pattern to one kind of file."
            )
        return layout

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        """The samples are laid end to end in a temporary file, and read back a stripe of features at a time."""
        height, step = len(self._features), max(1, CELLS_AT_ONCE // len(positions))
        with TemporaryFile() as spill:
            for values in ordered_map(self._read, (self._files[position - 1] for position in positions), threads):
                spill.write(values.tobytes())
            spill.flush()
            for start in range(0, height, step):
                stripe = np.empty((len(positions), min(step, height - start)), np.float32)
                for slot, row in enumerate(stripe):
                    os.preadv(spill.fileno(), [row.data], (slot * height + start) * row.itemsize)
                yield self._features[start : start + step], np.ascontiguousarray(stripe.T)
