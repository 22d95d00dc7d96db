"""Copy-number segments, as the mean over each bin of the genome or over each gene."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.errors import UserError, examples
from omistrat.formats.chunks import ColumnParser, Numbering
from omistrat.formats.files import require_total_size
from omistrat.formats.headers import choose_measure, chromosome_name, is_sample_header, position_columns, squeezed
from omistrat.formats.matrices import AssembledMatrix, Rows, require_cells
from omistrat.formats.record_files import SEGMENT_LIMIT, layouts_of, name_samples
from omistrat.formats.text import Layout

BIN = 1_000_000
LONGEST_CHROMOSOME = 1e9
MAX_BINS, MAX_SEGMENTS_PER_SAMPLE = 1_000_000, 5_000_000
_VALUES = (
    "segmean",
    "segmentmean",
    "segmedian",
    "log2copyratio",
    "meanlog2copyratio",
    "log2ratio",
    "log2",
    "copynumber",
)


class SegColumns(NamedTuple):
    sample: int | None
    chromosome: int
    start: int
    end: int
    value: int


def seg_columns(layout: Layout, column: str | None = None) -> SegColumns | None:
    """By their titles; or in a `.seg` file by their order, as IGV goes. None for any other table."""
    header, titles = layout.header, list(map(squeezed, layout.header[:20]))
    by_suffix = bool({".seg", ".cbs"} & set(layout.path.suffixes[-2:])) and len(header) >= 5
    place = position_columns(header[:20]) or ((1, 2, 3) if by_suffix else None)
    values = [titles.index(title) for title in _VALUES if title in titles] or [len(header) - 1] * by_suffix
    if place is None or not values or len(header) > 20:
        return None
    samples = [at for at, name in enumerate(header) if is_sample_header(name)] or list(range(min(place)))[-1:]
    if samples and titles[samples[0]] in ("geneid", "genename", "gene"):
        return None
    measure = choose_measure(layout.path, header, column, [header[values[0]]])
    return SegColumns(samples[0] if samples else None, *place, header.index(measure))


class Segments(AssembledMatrix):
    """`regions` gives `chromosome`, `start` and `end` by feature. Without it, the features are bins."""

    scale = "raw"

    def __init__(
        self, path: Path, files: dict[str, Path], column: str | None, regions: Callable[[], pd.DataFrame] | None
    ) -> None:
        require_total_size(path, files.values(), SEGMENT_LIMIT)
        self.path, self._chromosomes, self._given_regions = path, Numbering(path), regions
        parts = {name: self._read(layout, column) for name, layout in layouts_of(files)}
        named, self._aliases = name_samples({name: samples for name, (samples, _) in parts.items()})
        self._by_sample: dict[str, list[np.ndarray]] = defaultdict(list)
        for name, (_, groups) in parts.items():
            for sample, blocks in zip(named[name], groups, strict=False):
                self._by_sample[sample] += blocks
        if not self._by_sample:
            raise UserError(f"{path}: holds no segments.")
        super().__init__(path, "segments", self._regions.index.tolist(), list(self._by_sample))
        self.format = "SEG, averaged over " + ("the probe map's genes" if regions else f"bins of {BIN:,} bases")

    def _read(self, layout: Layout, column: str | None) -> tuple[list[str], list[list[np.ndarray]]]:
        """The file's samples, and for each its blocks of rows of chromosome, start, end and value."""
        if (found := seg_columns(layout, column)) is None:
            raise UserError(
                f"{layout.path}: no table of segments, as the pattern's other files are. Narrow the pattern."
            )
        texts = [found.chromosome, *([] if found.sample is None else [found.sample])]
        samples, row_count = Numbering(layout.path), 0
        blocks_by_sample: dict[int, list[np.ndarray]] = defaultdict(list)
        segment_counts = Counter[int]()
        for (chromosomes, *names), numbers in ColumnParser.of(layout, texts, found[2:], np.float64).blocks():
            _require_valid_positions(layout.path, numbers, row_count)
            row_count += len(numbers)
            segments = np.column_stack([self._chromosomes.of(chromosomes), numbers])
            owners = samples.of(names[0]) if names else np.zeros(len(segments), int)
            indices, counts = np.unique(owners, return_counts=True)
            groups = np.split(segments[np.argsort(owners, kind="stable")], np.cumsum(counts)[:-1])
            for index, group in zip(indices.tolist(), groups, strict=False):
                blocks_by_sample[index].append(group[np.isfinite(group[:, 3])])
                segment_counts[index] += len(group)
                if segment_counts[index] > MAX_SEGMENTS_PER_SAMPLE:
                    raise UserError(
                        f"{layout.path}: one sample has more than the limit of {MAX_SEGMENTS_PER_SAMPLE:,} segments. "
                        "Give segments, and not the probes that they were called from."
                    )
        return samples.names, list(blocks_by_sample.values()) or [[np.empty((0, 4))]]

    @cached_property
    def _regions(self) -> pd.DataFrame:
        if self._given_regions:
            return self._given_regions()
        extents = np.full(len(self._chromosomes), -1.0)
        for block in (block for blocks in self._by_sample.values() for block in blocks):
            np.maximum.at(extents, block[:, 0].astype(int), block[:, 2])
        names = np.array(list(map(chromosome_name, self._chromosomes.names)))
        lengths = pd.Series(extents[extents >= 0]).groupby(names[extents >= 0]).max()
        if np.ceil(lengths / BIN).sum() > MAX_BINS:
            raise UserError(
                f"{self.path}: its {len(lengths):,} chromosomes ({examples(lengths.index)}) make more than the limit "
                f"of {MAX_BINS:,} bins. Correct the column of chromosomes."
            )
        bins = [
            (f"{name}:{start}-{start + BIN - 1}", name, start, start + BIN - 1)
            for name in sorted(lengths.index, key=lambda name: name.zfill(2) if name.isdecimal() else f"~{name}")
            for start in range(1, int(lengths[name]) + 1, BIN)
        ]
        return pd.DataFrame(bins, columns=["feature", "chromosome", "start", "end"]).set_index("feature")

    def aliases(self) -> dict[str, list[str]]:
        return self._aliases

    def annotation(self) -> pd.DataFrame | None:
        return None if self._given_regions else self._regions[["chromosome"]].assign(gene="")

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        require_cells(self.path, len(self._regions), len(positions))
        codes, known = pd.factorize(self._regions["chromosome"])
        of_segments = known.get_indexer(list(map(chromosome_name, self._chromosomes.names)))
        if (of_segments < 0).all():
            raise UserError(
                f"{self.path}: none of its chromosomes ({examples(self._chromosomes.names)}) is in the probe map "
                f"({examples(known)}). Give a map of the same genome."
            )
        # All chromosomes lie on one line, and an interval runs from just before its first base.
        bounds = codes * LONGEST_CHROMOSOME + np.stack([self._regions["start"] - 1, self._regions["end"]])
        values = np.empty((len(positions), len(codes)), np.float32)
        for row, position in zip(values, positions, strict=True):
            chromosomes, starts, ends, levels = np.concatenate(self._by_sample[self.columns[position]]).T
            offsets = of_segments[chromosomes.astype(int)] * LONGEST_CHROMOSOME
            row[:] = _mean_over(bounds, offsets + np.maximum(starts - 1, 0), offsets + ends, levels)
        covered = np.flatnonzero(~np.isnan(values).all(axis=0))
        for rows in np.array_split(covered, len(covered) // 4096 + 1):
            yield self._regions.index[rows].tolist(), np.ascontiguousarray(values[:, rows].T)


def _require_valid_positions(path: Path, numbers: np.ndarray, preceding_row_count: int) -> None:
    starts, ends, values = numbers.T
    if (is_invalid := ~((starts >= 0) & (starts <= ends) & (ends < LONGEST_CHROMOSOME)) & ~np.isnan(values)).any():
        index = is_invalid.argmax()
        raise UserError(
            f"{path}, segment {preceding_row_count + index + 1}: it runs from {starts[index]:.0f} to "
            f"{ends[index]:.0f}. Correct its start and end."
        )


def _mean_over(bounds: np.ndarray, starts: np.ndarray, ends: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Between each pair of bounds, the segments' mean, weighted by the bases that each covers there."""
    if not len(levels):
        return np.full(bounds.shape[1], np.nan)
    order = np.argsort(edges := np.concatenate([starts, ends]), kind="stable")
    edges, totals = edges[order], []
    for weights in (np.ones(len(levels)), levels):
        between_edges = np.cumsum(np.concatenate([weights, -weights])[order])[:-1]
        integral = np.concatenate([[0], np.cumsum(between_edges * np.diff(edges))])
        totals.append(np.interp(bounds[1], edges, integral) - np.interp(bounds[0], edges, integral))
    bases, weighted = totals
    # Rounded, so that regions within one segment get exactly its value.
    return np.round(weighted / np.where(bases > 0.5, bases, np.nan), 6) + 0.0
