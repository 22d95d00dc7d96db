"""Relating miRNA names: accessions, mature strands of any miRBase release, and their stem-loops."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd


def _key(name: str) -> str:
    name = re.sub(r"[._]", "-", name.strip().lower())
    return f"hsa-{name}" if name.startswith(("mir-", "let-")) else name


def _without_arm(key: str) -> str:
    return re.sub(r"(-[35]p|\*)$", "", key)


def family(name: str) -> str:
    """The name without arm or locus: `hsa-let-7a-2-3p` and `hsa-let-7a-1` are both `hsa-let-7a`."""
    return re.sub(r"(-\d+[a-z]*)-\d+$", r"\1", _without_arm(_key(name)))


class MirnaNames:
    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        """Accession, mature name and stem-loop name, from older releases to newer."""
        self._current: dict[str, str] = {}
        self._accession: dict[str, str] = {}
        self._strands = defaultdict(set)
        for accession, mature, stem_loop in rows:
            self._current[accession] = mature
            self._accession[_key(mature)] = self._accession[_key(accession)] = accession
            self._strands[_key(stem_loop)].add(accession)

    def current(self, name: str) -> str:
        """Today's name of an accession or of a renamed strand; any other name as it is."""
        return self._current.get(self._accession.get(_key(name), ""), name)

    def targets(self, features: pd.Index, table: pd.DataFrame) -> list[frozenset[str]]:
        """The genes of each of a layer's features. A stem-loop has those of both its strands."""
        by_strand = table.groupby(table["mirna"].map(lambda name: _key(self.current(name))))["gene"].agg(frozenset)
        by_stem = defaultdict(set)
        for strand in by_strand.index:
            by_stem[_without_arm(strand)].add(strand)
        # Only the layer as a whole shows whether `hsa-let-7b` is the stem-loop or an old name of its main strand.
        stem_loops = features.str.contains(r"\bmir[-._]").sum() > features.str.contains("miR|MIMAT").sum()

        def strands(feature: str) -> set[str]:
            if not stem_loops:
                name = _key(self.current(feature))
                return {name} if name in by_strand.index else by_stem.get(name, set())
            known = {_key(self._current[accession]) for accession in self._strands.get(_key(feature), ())}
            return known or by_stem.get(_key(feature), set()) | by_stem.get(family(feature), set())

        return [frozenset().union(*(by_strand.get(strand, ()) for strand in strands(feature))) for feature in features]


def with_current_names(features: pd.DataFrame, names: MirnaNames) -> pd.DataFrame:
    """Features that have only an accession get today's name as their `gene`."""
    current = features.index.map(names.current)
    return features.assign(gene=features["gene"].mask((features["gene"] == "") & (current != features.index), current))
