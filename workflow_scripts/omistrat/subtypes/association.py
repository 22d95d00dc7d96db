"""How subtypes relate to clinical variables and to batches."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import stats
from sklearn.metrics import normalized_mutual_info_score

from omistrat.data.clinical import Clinical
from omistrat.data.identifiers import is_from_barcodes
from omistrat.data.sample_traits import SAMPLE_MEAN
from omistrat.runtime.seeds import generator
from omistrat.survival.curves import estimate_follow_up_quartiles

OBSERVED_TIME = "time to event or censoring (days)"
RARE_SHARE, MAX_LEVELS = 0.02, 15
FLAG_P, FLAG_EFFECT = 0.001, 0.25
FLAG_TRAIT_EFFECT, FLAG_SHIFT = 0.6, 0.2
MEASUREMENT_LEVELS = 6  # numbers with no more distinct values, such as stage, are tabulated as categories


def cohort_variables(clinical: Clinical, lacks: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Everything to tabulate by subtype, and the names of what is technical. `lacks` is patients by layers."""
    outcome = {
        "event": clinical.outcome["event"].map({0: "no", 1: "yes"}).astype(object),
        OBSERVED_TIME: clinical.outcome["time"].where(clinical.followed),
    }
    patterns = {
        f"has {layer}": absent.map({True: "no", False: "yes"}) for layer, absent in lacks.items() if absent.any()
    }
    variables = pd.concat(
        [pd.DataFrame(outcome), clinical.covariates, clinical.describe, clinical.batch, clinical.origin], axis=1
    )
    variables = variables.loc[:, ~variables.columns.duplicated()].assign(**patterns)
    return variables, [*clinical.origin, *clinical.batch, *patterns, *filter(is_from_barcodes, clinical.describe)]


def pool_rare(values: pd.Series) -> pd.Series:
    """Joins the levels of under 2% of patients, and all but the 15 commonest, as 'Other'."""
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    rare = counts.index[(counts < RARE_SHARE * counts.sum()) | (np.arange(len(counts)) >= MAX_LEVELS)]
    return values.mask(values.isin(rare), "Other") if len(rare) > 1 else values


def _is_measurement(values: pd.Series) -> bool:
    return is_numeric_dtype(values) and values.nunique() > MEASUREMENT_LEVELS


def _levels(values: pd.Series) -> pd.Series:
    return pool_rare(values.map("{:g}".format, na_action="ignore").astype(str) if is_numeric_dtype(values) else values)


def compare_categories(table: np.ndarray, seed: int) -> tuple[str, float, float]:
    """The test's name, its p-value, and Cramér's V with Bergsma's correction for small samples."""
    pearson = stats.chi2_contingency(table, correction=False)
    n, (rows, columns) = table.sum(), table.shape
    size = min(rows, columns) - 1
    effect = np.sqrt(
        max(0, pearson.statistic / n - (rows - 1) * (columns - 1) / (n - 1)) / max(size - size**2 / (n - 1), 1e-9)
    )
    if (pearson.expected_freq < 5).mean() <= 0.2:
        return "chi-square", pearson.pvalue, effect
    method = None if table.shape == (2, 2) else stats.MonteCarloMethod(rng=generator(seed, "fisher"), n_resamples=9999)
    return "Fisher-Freeman-Halton", stats.fisher_exact(table, method=method).pvalue, effect


def associations(variables: pd.DataFrame, subtypes: pd.Series, technical: list[str], seed: int) -> pd.DataFrame:
    """A test for each variable. `flagged` marks the `technical` ones that the subtypes follow."""
    rows = []
    for name, values in variables.items():
        known, row = values.dropna(), {"variable": name, "test": "", "p": np.nan, "effect": np.nan, "nmi": np.nan}
        groups = subtypes[known.index]
        if groups.nunique() > 1 and _is_measurement(known):
            test = stats.kruskal(*(part for _, part in known.groupby(groups)))
            row |= {"test": "Kruskal-Wallis", "p": test.pvalue, "effect": np.sqrt(test.statistic / (len(known) - 1))}
        elif groups.nunique() > 1 and _levels(known).nunique() > 1:
            row["test"], row["p"], row["effect"] = compare_categories(
                pd.crosstab(_levels(known), groups).to_numpy(), seed
            )
            row["nmi"] = normalized_mutual_info_score(known.astype(str), groups)
        rows.append(row)
    table = pd.DataFrame(rows)
    table["flagged"] = table["variable"].isin(technical) & (table["p"] < FLAG_P) & (table["effect"] >= FLAG_EFFECT)
    return table


def trait_associations(traits: pd.DataFrame, subtypes: pd.Series) -> pd.DataFrame:
    """The same for the samples' technical traits. Biology moves these too, so it takes more to flag one."""
    rows = []
    for name, values in traits.items():
        known = values.dropna()
        groups = known.groupby(subtypes[known.index])
        if groups.ngroups > 1 and known.nunique() > 1:
            test = stats.kruskal(*(part for _, part in groups))
            effect = np.sqrt(test.statistic / (len(known) - 1))
            # Where any features differ, so does their mean. A shift of all of them is far larger.
            is_large = not str(name).endswith(SAMPLE_MEAN) or groups.transform("mean").std() >= FLAG_SHIFT
            flagged = bool(test.pvalue < FLAG_P and effect >= FLAG_TRAIT_EFFECT and is_large)
            rows.append(
                {"variable": name, "test": "Kruskal-Wallis", "p": test.pvalue, "effect": effect, "flagged": flagged}
            )
    return pd.DataFrame(rows)


def characteristics(variables: pd.DataFrame, subtypes: pd.Series, clinical: Clinical) -> pd.DataFrame:
    """The cohort table: median (quartiles) or count (percent), for all patients and for each subtype."""
    groups = {"all": subtypes > 0} | {f"subtype {subtype}": subtypes == subtype for subtype in np.unique(subtypes)}
    rows = [{"variable": "patients", "level": ""} | {name: str(group.sum()) for name, group in groups.items()}]
    if clinical.followed.any():
        cells = {name: _format_follow_up(clinical.y(group & clinical.followed)) for name, group in groups.items()}
        rows.append({"variable": "follow-up (days)", "level": "median (quartiles), by reverse Kaplan-Meier"} | cells)
    for variable, values in variables.items():
        if _is_measurement(values):
            cells = {name: _quartiles(values[group].dropna()) for name, group in groups.items()}
            rows.append({"variable": variable, "level": "median (quartiles)"} | cells)
            levels = pd.Series(None, values.index, object)
        else:
            levels = _levels(values)
        levels = levels.mask(values.isna(), "unknown")
        for level in sorted(levels.dropna().unique(), key=lambda level: (level == "unknown", level == "Other", level)):
            matches = {name: levels[group] == level for name, group in groups.items()}
            rows.append(
                {"variable": variable, "level": level} | {n: f"{m.sum()} ({m.mean():.0%})" for n, m in matches.items()}
            )
    return pd.DataFrame(rows)


def _format_follow_up(y: np.ndarray) -> str:
    if not len(y):
        return ""
    lower, median, upper = (
        "not reached" if np.isnan(days) else f"{days:.0f}" for days in estimate_follow_up_quartiles(y)
    )
    return f"{median} ({lower} to {upper})"


def _quartiles(values: pd.Series) -> str:
    return "{:.4g} ({:.4g} to {:.4g})".format(*values.quantile([0.5, 0.25, 0.75])) if len(values) else ""
