"""Which genes are mutated more or less often in each subtype than its tumours' burden explains."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from omistrat.data.features import FeatureTable
from omistrat.data.filters import has_enough_carriers
from omistrat.data.matrix import Matrix
from omistrat.data.mutations import burden_in, count_carriers, other_burden
from omistrat.data.quality import Quality
from omistrat.settings import LayerFilter
from omistrat.survival.multiple_testing import benjamini_hochberg

COLUMNS = ["subtype", "layer", "gene", "mutated", "patients", "share", "share_in_others", "odds_ratio", "p", "q"]
LEVEL = 0.05
FEWEST_DRAWN, MOST_DRAWN = 12, 25
CELLS_AT_ONCE = 200_000
STEPS, LONGEST_STEP, TOLERANCE = 60, 3, 1e-6


class MutationTables(NamedTuple):
    tests: pd.DataFrame
    oncoprint: pd.DataFrame
    """`layer` and `gene`, and then a column for each patient. Each layer's last row is its burden."""


def mutations_by_subtype(
    matrices: Mapping[str, Matrix],
    features: Mapping[str, FeatureTable],
    filters: Mapping[str, LayerFilter],
    quality: Quality,
    subtypes: pd.Series,
) -> MutationTables:
    """Of the layers of mutations. Here a hypermutated tumour's genes count too, since the test allows for burden."""
    tests, drawn = [pd.DataFrame(columns=[*COLUMNS, "row"])], []
    for name, matrix in matrices.items():
        usable, counts = quality.usable(name), count_carriers(matrix, quality.usable(name))
        testable = features[name].column("is_mutation") & (features[name].column("listed_out") == "")
        rows = np.flatnonzero(testable & has_enough_carriers(counts["carriers"], counts, filters[name]))
        values, burden = matrix.take(rows)[:, usable], burden_in(matrix)[usable]
        labels = subtypes.loc[matrix.patients[usable]].to_numpy()
        for subtype in np.unique(labels):
            table = _against_the_rest(values, burden, labels == subtype)
            tests.append(table.assign(subtype=subtype, layer=name, gene=matrix.features[rows], row=rows))
    table = pd.concat([part for part in tests if len(part)] or tests[:1], ignore_index=True)
    table["q"] = benjamini_hochberg(table["p"].to_numpy(float))
    for name, matrix in matrices.items():
        rows = np.append(np.sort(_leading(table[table["layer"] == name])), matrix.feature_count - 1)
        calls = pd.DataFrame(matrix.take(rows), pd.Index(matrix.features[rows], name="gene"), matrix.patients)
        drawn.append(calls[subtypes.index].round(2))
    oncoprint = pd.concat(drawn, keys=list(matrices), names=["layer"]).rename_axis(columns=None)
    return MutationTables(
        table.sort_values(["subtype", "p", "gene"], ignore_index=True)[COLUMNS], oncoprint.reset_index()
    )


def _leading(tests: pd.DataFrame) -> np.ndarray:
    """The rows of the genes that differ most clearly, and then of the commonest."""
    genes = tests.groupby("row").agg(p=("p", "min"), q=("q", "min"), mutated=("mutated", "sum"))
    genes["p"] = genes["p"].where(genes["q"] < LEVEL, 1)
    count = np.clip((genes["q"] < LEVEL).sum(), FEWEST_DRAWN, MOST_DRAWN)
    return genes.sort_values(["p", "mutated"], ascending=[True, False]).index[:count].to_numpy(int)


def _against_the_rest(values: np.ndarray, burden: np.ndarray, inside: np.ndarray) -> pd.DataFrame:
    known = ~np.isnan(values)
    mutated, patients = ((cells @ np.column_stack([inside, ~inside]).astype(int)).T for cells in (values == 1, known))
    table = pd.DataFrame({"mutated": mutated[0], "patients": patients[0], "odds_ratio": np.nan, "p": np.nan})
    table["share"], table["share_in_others"] = mutated / np.where(patients > 0, patients, np.nan)
    comparable, step = np.flatnonzero(patients.min(axis=0) > 0), max(1, CELLS_AT_ONCE // len(inside))
    for rows in (comparable[start : start + step] for start in range(0, len(comparable), step)):
        log_odds, chi2 = firth_test(
            np.nan_to_num(values[rows]), known[rows], inside, other_burden(values[rows], burden)
        )
        table.loc[rows, ["odds_ratio", "p"]] = np.column_stack([np.exp(log_odds), special.chdtrc(1, chi2)])
    return table


def firth_test(
    mutated: np.ndarray, known: np.ndarray, inside: np.ndarray, covariate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row: the log odds ratio of `inside`, and its penalised likelihood-ratio statistic.

    Firth's (1993) penalty keeps both finite where a subtype has no carrier at all.
    """
    design = np.stack(np.broadcast_arrays(1.0, covariate, inside), axis=-1)
    _, without = _fit_logistic(design, mutated, known, free=2)
    coefficients, full = _fit_logistic(design, mutated, known, free=3)
    return coefficients[:, 2], np.maximum(2 * (full - without), 0)


def _fit_logistic(design: np.ndarray, y: np.ndarray, known: np.ndarray, free: int) -> tuple[np.ndarray, np.ndarray]:
    """Fits the first `free` coefficients of every gene at once. The penalty is always that of the whole design."""
    coefficients, transposed = np.zeros((len(y), design.shape[2])), design.transpose(0, 2, 1)
    coefficients[:, 0] = special.logit((y.sum(axis=1) + 0.5) / (known.sum(axis=1) + 1))
    ridge = 1e-9 * np.eye(design.shape[2])  # for a covariate that is constant
    for _ in range(STEPS):
        linear = (design @ coefficients[..., None])[..., 0]
        chance = special.expit(linear)
        weights = known * chance * (1 - chance)
        information = transposed @ (design * weights[..., None]) + ridge
        leverage = weights * ((design @ np.linalg.inv(information)) * design).sum(axis=2)
        score = transposed[:, :free] @ (known * (y - chance) + leverage * (0.5 - chance))[..., None]
        # The penalty adds half a success and half a failure in proportion to leverage, and curvature with them.
        curvature = transposed @ (design * (weights * (1 + leverage))[..., None]) + ridge
        step = np.linalg.solve(curvature[:, :free, :free], score)[..., 0]
        if np.abs(step).max() < TOLERANCE:
            break
        coefficients[:, :free] += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / LONGEST_STEP, 1)
    likelihood = (known * (y * linear - np.logaddexp(0, linear))).sum(axis=1)
    return coefficients, likelihood + np.linalg.slogdet(information)[1] / 2
