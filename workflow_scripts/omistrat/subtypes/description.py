"""The subtypes against everything clinical: the cohort table, batches and survival."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.quality import Quality
from omistrat.data.tables import stack_tables
from omistrat.runtime.seeds import generator
from omistrat.subtypes import association, prognosis
from omistrat.survival.curves import curves_by_group
from omistrat.survival.significance import log_rank_by_permutation, log_rank_p


class Description(NamedTuple):
    characteristics: pd.DataFrame
    associations: pd.DataFrame
    survival: pd.DataFrame
    hazards: pd.DataFrame
    prognosis: pd.DataFrame
    findings: dict[str, Any]
    """For `summary.json`."""


def describe_subtypes(
    subtypes: pd.Series,
    latent: pd.DataFrame,
    clinical: Clinical,
    quality: Quality,
    traits: Sequence[pd.DataFrame],
    seed: int,
) -> Description:
    """`subtypes` and `latent` are indexed by patient. `traits` are each layer's `sample_traits`."""
    clinical = clinical.select(subtypes.index)
    variables, technical = association.cohort_variables(clinical, quality.problems.loc[subtypes.index] != "")
    tests = association.associations(variables, subtypes, technical, seed)
    tests = stack_tables(
        [tests, association.trait_associations(pd.concat(traits, axis=1).loc[subtypes.index], subtypes)]
    )

    followed = clinical.followed
    y, groups = clinical.y(followed), subtypes[followed].to_numpy()
    curves, hazards = pd.DataFrame(columns=["group"]), pd.DataFrame(columns=["model"])
    findings: dict[str, Any] = {"logrank_p": np.nan, "logrank_permutation_p": np.nan}
    if y["event"].any():
        axes = latent.loc[subtypes.index[followed]].to_numpy()
        curves = curves_by_group(y, groups)
        hazards = prognosis.hazard_ratios(y, groups, axes, clinical.covariates_with_substages[followed])
        findings["logrank_p"] = log_rank_p(y, groups)
        findings["logrank_permutation_p"] = log_rank_by_permutation(y, groups, generator(seed, "log-rank"))
    outlook = prognosis.outlook(subtypes[followed], y)
    findings["sizes"] = np.bincount(subtypes)[1:].tolist()
    findings["follows"] = tests["variable"][tests["flagged"]].tolist()
    return Description(
        association.characteristics(variables, subtypes, clinical), tests, curves, hazards, outlook, findings
    )
