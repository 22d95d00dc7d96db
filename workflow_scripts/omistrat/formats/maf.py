"""Mutation calls, as in a MAF or Xena's mutation vectors: 1 where a gene has a non-silent call."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omistrat.errors import UserError, examples
from omistrat.formats.chunks import ColumnParser, Numbering
from omistrat.formats.coverage import Coverage
from omistrat.formats.files import require_total_size
from omistrat.formats.headers import is_sample_header, squeezed, symbol_column
from omistrat.formats.matrices import AssembledMatrix, require_cells
from omistrat.formats.numbers import is_missing
from omistrat.formats.record_files import RECORD_LIMIT, layouts_of, name_samples
from omistrat.formats.text import Layout

OTHER_GENES = "(genes without a call)"
"""A last row, for every gene that the file never names: 0 in samples that were sequenced whole, else unknown."""

_EFFECTS = ("variantclassification", "effect", "consequence", "oneconsequence", "mutationtype", "exonicfuncrefgene")
# The MAF's classes, the Sequence Ontology's terms and ANNOVAR's, without case and punctuation.
_CHANGES_THE_PROTEIN = (
    r"missense|nonsense(?!mediated)|frameshift|inframe|splice(site|donorvariant|acceptor)|splicing|translationstart"
    r"|nonstop|stop(gain|los)|start(los|codon)|nonsynonymous|proteinaltering|transcriptablation|initiatorcodon"
)
_SILENT = (
    r"silent|synonymous|intron|igr|intergenic|utr|flank|stream|rna|noncoding|splice|targetedregion|retained|regulatory"
    r"|tfbinding|denovostart|codingsequence|incompleteterminal|unknown|^(na)?$"
)
_NOT_SOMATIC = r"(?i)^\s*(germline|loh|wild ?type|uncalled)\s*$"


class MafColumns(NamedTuple):
    sample: int
    gene: int
    effect: int | None
    status: int | None


def maf_columns(layout: Layout, bare: bool = False) -> MafColumns | None:
    """None for any other table. A `bare` list of samples and genes counts too, if asked."""
    header, titles = layout.header[:300], list(map(squeezed, layout.header[:300]))
    samples = [at for at, title in enumerate(titles) if title == "tumorsamplebarcode"]
    has_barcodes = bool(samples)
    samples += sorted(
        (at for at, name in enumerate(header) if is_sample_header(name)), key=lambda at: "sample" not in titles[at]
    )
    gene = titles.index("hugosymbol") if "hugosymbol" in titles else symbol_column(dict(enumerate(header)))
    effect = next((titles.index(title) for title in _EFFECTS if title in titles), None)
    if not samples or gene is None or not (has_barcodes or effect is not None or bare):
        return None
    return MafColumns(samples[0], gene, effect, titles.index("mutationstatus") if "mutationstatus" in titles else None)


class MutationCalls(AssembledMatrix):
    format = "MAF"

    def __init__(self, path: Path, files: dict[str, Path], coverage: Coverage) -> None:
        require_total_size(path, files.values(), RECORD_LIMIT)
        self._genes, self._tally, self._odd_effects = Numbering(path), Counter[str](), set[str]()
        parts = {name: self._read(layout) for name, layout in layouts_of(files)}
        named, self._aliases = name_samples({name: samples for name, (samples, _) in parts.items()})
        in_files = [sample for samples in named.values() for sample in samples]
        if "" in in_files:
            raise UserError(f"{path}: a call has no sample. Fill in the column of samples.")
        coverage = coverage.with_comments(files.values())
        if len(files) > 1:  # a sample's own file shows that it was sequenced
            coverage = replace(coverage, samples=[*coverage.samples, *in_files])
        samples = list(dict.fromkeys([*in_files, *coverage.further_samples(in_files)]))
        called = self._genes.names
        genes = sorted({gene for gene in called if _names_a_gene(gene)} | coverage.listed_genes(samples))
        require_cells(path, len(genes), len(samples))
        super().__init__(path, "gene", [*genes, OTHER_GENES], samples)

        row_of, column_of = ({name: at for at, name in enumerate(names)} for names in (genes, samples))
        rows = np.array([row_of.get(gene, -1) for gene in called], int)
        self._mutated, has_call = np.zeros((2, len(genes) + 1, len(samples)), bool)
        for name, (_, blocks) in parts.items():
            sample_columns = np.array([column_of[sample] for sample in named[name]])
            for owners, of_genes, counts in blocks:
                columns = sample_columns[owners]
                has_call[rows[of_genes], columns] = True
                self._mutated[rows[of_genes[counts > 0]], columns[counts > 0]] = True
        self._mutated[-1] = has_call[-1] = False  # calls outside any gene landed there
        self._sequenced, assumptions = coverage.sequenced(genes, samples, has_call)
        self.remarks = [self._account(), *assumptions]
        if self._odd_effects:
            self.remarks.append(f"calls of the classes {examples(sorted(self._odd_effects))} count as non-silent")

    def _read(self, layout: Layout) -> tuple[list[str], list[np.ndarray]]:
        """The file's samples; and in blocks, for each call, its sample, its gene and whether it counts."""
        if (found := maf_columns(layout, bare=True)) is None:
            raise UserError(
                f"{layout.path}: no table of mutations, as the pattern's other files are. Narrow the pattern."
            )
        wanted = {role: at for role, at in found._asdict().items() if at is not None}
        samples, calls = Numbering(layout.path), []
        for texts, _ in ColumnParser.of(layout, list(wanted.values())).blocks():
            cells = dict(zip(wanted, texts, strict=True))
            calls.append(np.stack([samples.of(cells["sample"]), self._genes.of(cells["gene"]), self._counts(cells)]))
        return samples.names, calls

    def _counts(self, cells: dict[str, pa.Array]) -> np.ndarray:
        counts = np.ones(len(cells["gene"]), bool)
        if "effect" in cells:
            effects = cells["effect"].dictionary_encode()
            counts = np.array(list(map(self._is_non_silent, effects.dictionary.to_pylist())), bool)[effects.indices]
            # cBioPortal's one exception: TERT's drivers lie in its promoter.
            promoter = pc.and_(pc.equal(cells["gene"], "TERT"), pc.equal(cells["effect"], "5'Flank"))
            counts |= promoter.to_numpy(zero_copy_only=False)
            self._tally["silent or non-coding"] += int((~counts).sum())
        else:
            self._tally["of no stated class"] += len(counts)
        if "status" in cells:
            inherited = pc.match_substring_regex(cells["status"], _NOT_SOMATIC).to_numpy(zero_copy_only=False) & counts
            self._tally["not somatic"] += int(inherited.sum())
            counts &= ~inherited
        self._tally["all"] += len(counts)
        return counts

    def _is_non_silent(self, effect: str) -> bool:
        if re.search(_CHANGES_THE_PROTEIN, squeezed(effect)) and not squeezed(effect).startswith("denovo"):
            return True
        if re.search(_SILENT, squeezed(effect)):
            return False
        self._odd_effects.add(effect)
        return True

    def _account(self) -> str:
        if self._tally["of no stated class"]:
            return f"{self._tally['all']:,} calls; no column gives their class, so all count as non-silent"
        left_out = [
            f"{self._tally[why]:,} {why}" for why in ("silent or non-coding", "not somatic") if self._tally[why]
        ]
        return f"{self._tally['all']:,} calls" + (
            f", of which {' and '.join(left_out)} do not count" if left_out else ""
        )

    def aliases(self) -> dict[str, list[str]]:
        return self._aliases

    def _take(self, rows: slice, samples: np.ndarray) -> np.ndarray:
        mutated, sequenced = self._mutated[rows].take(samples, axis=1), self._sequenced[rows].take(samples, axis=1)
        return np.where(sequenced, mutated, np.float32(np.nan))


def _names_a_gene(name: str) -> bool:
    return not is_missing(name) and name.lower() != "unknown"
