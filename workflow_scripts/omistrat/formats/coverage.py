"""Who was sequenced, and for which genes. A table of calls does not say."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from omistrat.errors import UserError, examples
from omistrat.formats.cbioportal import MutationLists, read_meta
from omistrat.formats.files import text_lines
from omistrat.formats.headers import is_sample_header, squeezed
from omistrat.formats.numbers import is_missing
from omistrat.formats.text import read_cells, read_names

_WHOLE = re.compile(r"(w[xeg]s|wholeexome|wholegenome|exome)+")


@dataclass(frozen=True)
class Coverage:
    samples: list[str] = field(default_factory=list)
    """Those listed as sequenced."""
    panel_of: dict[str, str] = field(default_factory=dict)
    default_panel: str = ""
    """Empty for the whole exome."""
    panel_genes: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, lists: MutationLists) -> Coverage:
        panels = dict(map(_read_gene_panel, lists.gene_panels))
        meta = read_meta(lists.meta) if lists.meta else {}
        profile, for_all = meta.get("stable_id", "mutations"), meta.get("gene_panel", "")
        panel_of = _read_sample_panels(lists.sample_panels, profile) if lists.sample_panels else {}
        if len(panels) > 1 and not panel_of and not for_all:
            raise UserError(
                f"{examples(lists.gene_panels)}: several gene panels, and nothing says which sample had which. "
                "Give the layer a `sample_panels` table with the columns `sample` and `panel`."
            )
        default = for_all or (next(iter(panels)) if panels and not panel_of else "")
        listed = _read_sample_list(lists.sequenced) if lists.sequenced else []
        return cls([*listed, *panel_of], panel_of, default, panels)

    def with_comments(self, files: Iterable[Path]) -> Coverage:
        """A MAF may list its samples in a comment at its top."""
        comments = (line for path in files for line in takewhile(lambda line: line[0] == "#", text_lines(path)))
        lists = (line.partition(":")[2] for line in comments if squeezed(line[:30]).startswith("sequencedsamples"))
        return replace(self, samples=[*self.samples, *(name for names in lists for name in names.split())])

    def further_samples(self, with_calls: Sequence[str]) -> list[str]:
        """The listed samples without any call. A list may give a TCGA barcode shorter than the calls do."""
        barcodes = (name for name in with_calls if name.startswith("TCGA-"))
        present = {*with_calls, *(name[:length] for name in barcodes for length in (12, 15, 16))}
        return [name for name in self.samples if name not in present]

    def _panel(self, sample: str) -> str:
        panel = self.panel_of.get(sample, self.default_panel)
        return "" if _WHOLE.fullmatch(squeezed(panel)) else panel

    def listed_genes(self, samples: Sequence[str]) -> set[str]:
        return {gene for panel in set(map(self._panel, samples)) for gene in self.panel_genes.get(panel, ())}

    def sequenced(self, genes: list[str], samples: list[str], has_call: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Genes by samples, with a last row for all other genes; and in words what was assumed."""
        panels, covered = np.array(list(map(self._panel, samples))), np.ones(has_call.shape, bool)
        remarks = [
            f"{len(samples):,} samples are known to be sequenced; {(~has_call.any(axis=0)).sum():,} have no call"
            if self.samples
            else "no list says who was sequenced, so a patient without any call is unknown, and not wild type"
        ]
        for panel in sorted(set(panels) - {""}):
            members = panels == panel
            if panel in self.panel_genes:
                on_panel = np.isin([*genes, ""], list(self.panel_genes[panel]))
                how = "genes"
            else:
                on_panel = has_call[:, members].sum(axis=1) > 0
                how = "genes with a call in one of them, since the panel's own list is not given"
            covered[:, members] = on_panel[:, None] | has_call[:, members]
            remarks.append(
                f"{members.sum():,} samples on the panel {panel} are unknown outside its {on_panel.sum():,} {how}"
            )
        if whole := (panels == "").sum():
            remarks.append(f"{whole:,} samples have no gene panel, and count as sequenced for every gene")
        return covered, remarks


def _read_sample_list(path: Path) -> list[str]:
    """cBioPortal's case list, or a name on each line."""
    if "case_list_ids" in (meta := read_meta(path)):
        return meta["case_list_ids"].split()
    return sorted(name for name in read_names(path) if not is_sample_header(name))


def _read_gene_panel(path: Path) -> tuple[str, set[str]]:
    """cBioPortal's gene panel file; or a gene on each line, in a file that is named after the panel."""
    if "gene_list" in (meta := read_meta(path)):
        return meta.get("stable_id", path.stem), set(meta["gene_list"].split())
    return path.stem, {name for name in read_names(path) if squeezed(name) not in ("gene", "symbol", "hugosymbol")}


def _read_sample_panels(path: Path, profile: str) -> dict[str, str]:
    table = read_cells(path)
    titles = list(map(squeezed, table.columns))
    found = [
        titles.index(title) for title in (squeezed(profile), "panel", "genepanel", "seqassayid") if title in titles
    ]
    if not found and titles[0] == "sampleid":  # cBioPortal's table may concern other profiles only
        return {}
    if not found:
        raise UserError(f"{path}: no column `panel` among {examples(table.columns)}. Put the samples first, then that.")
    return {sample: panel for sample, panel in table.iloc[:, [0, found[0]]].to_numpy() if not is_missing(panel)}
