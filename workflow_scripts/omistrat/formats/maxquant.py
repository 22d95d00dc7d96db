"""MaxQuant's proteinGroups.txt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from omistrat.formats.chunks import ColumnParser
from omistrat.formats.headers import choose_measure, squeezed, symbol_column
from omistrat.formats.matrices import Rows
from omistrat.formats.row_names import RowNaming
from omistrat.formats.text import Layout
from omistrat.formats.text_matrix import TextMatrix

MEASURES = ("LFQ intensity", "Reporter intensity corrected", "Reporter intensity", "Intensity", "iBAQ")  # best first
_OF_A_SAMPLE = re.compile(f"({'|'.join(MEASURES).replace(' ', '[ ._]')})[ ._](?!count[ ._]|peptides$)(.+)")
_MARKS = {
    "reverse": "decoys",
    "decoy": "decoys",
    "potentialcontaminant": "contaminants",
    "contaminant": "contaminants",
    "onlyidentifiedbysite": "only identified by a modified site",
}
_PREFIXES = {"REV__": "decoys", "CON__": "contaminants"}
_IDS = ("proteinids", "majorityproteinids")


def is_protein_groups(layout: Layout) -> bool:
    return any(squeezed(name) in _IDS for name in layout.header[:20]) and any(map(_OF_A_SAMPLE.match, layout.header))


class ProteinGroups(TextMatrix):
    scale = "intensity"

    def __init__(self, layout: Layout, id_column: str | None, column: str | None) -> None:
        super().__init__(layout, id_column)
        titles = list(map(squeezed, self.header))
        if id_column is None:
            self.naming = RowNaming([next(place for place, title in enumerate(titles) if title in _IDS)])
        by_measure: dict[str, dict[int, str]] = defaultdict(dict)
        self._samples = {}
        for place, name in enumerate(self.header):
            if match := _OF_A_SAMPLE.fullmatch(name):
                by_measure[re.sub("[._]", " ", match[1])][place], self._samples[name] = name, match[2]
        measure = choose_measure(self.path, list(by_measure), column, MEASURES)
        self.format = f"MaxQuant, '{measure}'"
        self._use_columns(by_measure[measure])
        self._marks = {place: _MARKS[title] for place, title in enumerate(titles) if title in _MARKS}

    def aliases(self) -> dict[str, list[str]]:
        return {name: [self._samples[name]] for name in self.columns.values()}

    def _symbol_column(self) -> int | None:
        return symbol_column(dict(enumerate(self.header)))

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        self.set_aside = Counter()
        parser = ColumnParser(self._layout, [*self.naming.columns, *self._marks], positions, self._style)
        for (ids, *marks), values in parser.blocks(threads):
            flags = [
                (why, pc.match_substring(mark, "+")) for why, mark in zip(self._marks.values(), marks, strict=True)
            ]
            flags += [(why, pc.starts_with(ids, prefix)) for prefix, why in _PREFIXES.items()]
            kept = np.ones(len(values), bool)
            for why, flag in flags:
                flagged = flag.to_numpy(zero_copy_only=False) & kept
                self.set_aside[why] += int(flagged.sum())
                kept &= ~flagged
            yield list(compress(self._names([ids]), kept)), values[kept]
