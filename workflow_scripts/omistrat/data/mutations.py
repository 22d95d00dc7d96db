"""A layer of mutations: 0 or 1 for each gene, and each patient's burden as a last feature."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.data.feature_names import BURDEN, names_nothing
from omistrat.data.matrix import BLOCK, Matrix, Piece
from omistrat.errors import UserError
from omistrat.formats.maf import OTHER_GENES

UNKNOWN = -1
SHARED_BY = 0.95  # of the sequenced patients, for a gene to count towards the burden
KNOWN_FOR_BURDEN = 0.8  # of those genes, for a patient to have a burden
HYPERMUTATED_TIMES, HYPERMUTATED_LEAST = 4, 10  # the median patient's mutated genes; and as a count


@dataclass(frozen=True)
class Calls:
    genes: pd.Index
    """Sorted, so that a MAF and its matrix give one result."""
    states: np.ndarray
    """Genes by patients: 1, 0 or UNKNOWN."""
    other_genes: np.ndarray
    """By patient, the state of every gene that the file does not name."""

    @classmethod
    def of(cls, given: Matrix) -> Calls:
        """A count of mutations becomes 1, and a gene with several rows is mutated if any says so."""
        names = given.features
        is_gene = ~names_nothing(names) & ~names.isin([BURDEN, OTHER_GENES])
        genes = names[is_gene].unique().sort_values()
        states = np.full((len(genes) + 1, len(given.patients)), UNKNOWN, np.int8)
        rows = np.flatnonzero(is_gene | (names == OTHER_GENES))
        targets, done = genes.get_indexer(names[rows]), 0  # the other genes get -1, the last row
        for block in given.blocks(rows):
            if (odd := (block < 0) | (block % 1 > 0)).any():
                row, patient = np.argwhere(odd)[0]
                raise UserError(
                    f"'{names[rows[done + row]]}' is {block[row, patient]:g} in patient '{given.patients[patient]}', "
                    "but mutations are 0, 1 or NA. Convert the values, or give the layer `kind: other`."
                )
            for target, row_states in zip(targets[done:], np.nan_to_num(block.clip(max=1), nan=UNKNOWN), strict=False):
                np.maximum(states[target], row_states.astype(np.int8), out=states[target])
            done += len(block)
        if (states == UNKNOWN).all():
            raise UserError("holds no 0 or 1 for the matched patients.")
        return cls(genes, states[:-1], states[-1])

    def including(self, genes: list[str]) -> Calls:
        """With a row for each of these genes too, if the file's silence about a gene says anything."""
        if (self.other_genes == UNKNOWN).all():
            return self
        every = self.genes.union(genes)
        return Calls(every, self.states_of(every), self.other_genes)

    def with_carriers(self) -> Calls:
        """A MAF cannot name a gene that nobody has mutated, so a matrix goes without those too."""
        carried = (self.states == 1).any(axis=1)
        return Calls(self.genes[carried], self.states[carried], self.other_genes)

    def states_of(self, genes: pd.Index) -> np.ndarray:
        return np.vstack([self.states, self.other_genes])[self.genes.get_indexer(genes)]

    def pieces(self, burden: np.ndarray) -> Iterator[Piece]:
        for start in range(0, len(self.genes), BLOCK):
            states = self.states[start : start + BLOCK]
            yield self.genes[start : start + BLOCK].tolist(), np.where(states == UNKNOWN, np.float32(np.nan), states)
        yield [BURDEN], burden[None]


@dataclass(frozen=True)
class Burden:
    """log2(1 + mutated genes), among the genes that nearly all patients were sequenced for.

    Over all genes, it would mostly tell a large sequencing panel from a small one.
    """

    genes: list[str]
    whole_exome: bool
    """Whether a gene that training never saw mutated counts too."""
    never_counted: list[str]

    @classmethod
    def fit(cls, calls: Calls, dropped: np.ndarray) -> Burden:
        known = np.vstack([calls.states, calls.other_genes]) != UNKNOWN
        *shared, whole_exome = known.sum(axis=1) >= SHARED_BY * known.any(axis=0).sum()
        counted = np.array(shared, bool) & ~dropped
        return cls(
            calls.genes[counted].tolist(), bool(whole_exome), calls.genes[~counted].tolist() if whole_exome else []
        )

    def of_patients(self, calls: Calls) -> np.ndarray:
        known = (calls.states_of(pd.Index(self.genes)) != UNKNOWN).sum(axis=0)
        counted = ~calls.genes.isin(self.never_counted) if self.whole_exome else calls.genes.isin(self.genes)
        burden = np.log2(1 + (calls.states[counted] == 1).sum(axis=0))
        return np.where(known >= max(1, KNOWN_FOR_BURDEN * len(self.genes)), burden, np.nan).astype(np.float32)


def burden_in(matrix: Matrix) -> np.ndarray:
    return matrix.take(np.array([matrix.feature_count - 1]))[0]


def other_burden(values: np.ndarray, burden: np.ndarray) -> np.ndarray:
    """Genes by patients, centred. It leaves out the gene's own mutation, which would otherwise explain itself."""
    others = pd.DataFrame(np.log2(np.maximum(np.exp2(burden.astype(float)).round() - values, 1)))
    return others.sub(others.mean(axis=1), axis=0).fillna(0).to_numpy()


def count_carriers(matrix: Matrix, patients: np.ndarray) -> pd.DataFrame:
    """By row, among these patients: `carriers`, `wild_type`, and `ordinary_carriers`, who are not hypermutated."""
    mutated_genes = np.exp2(burden_in(matrix)) - 1
    measured = mutated_genes[patients & ~np.isnan(mutated_genes)]
    limit = max(HYPERMUTATED_LEAST, HYPERMUTATED_TIMES * np.median(measured)) if len(measured) else np.inf
    ordinary = patients & ~(mutated_genes.round() > round(min(limit, 1e9)))
    counts = [
        np.column_stack(
            [((block == state) & among).sum(axis=1) for state, among in ((1, patients), (0, patients), (1, ordinary))]
        )
        for block in matrix.blocks()
    ]
    return pd.DataFrame(np.concatenate(counts), columns=["carriers", "wild_type", "ordinary_carriers"])
