"""Clinical covariates as a numeric design, fitted on training patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.config.files import MAX_COVARIATE_TERMS
from omistrat.data.covariate_coding import level_key
from omistrat.errors import UserError
from omistrat.survival.cox import CoxRegression, joint_score_p
from omistrat.survival.splines import knots_of_terms, spline_term

# A fainter bend costs more in noise than it gains, and is too faint for omics to gain by echoing it.
BENT = 0.001
SUBSTAGE_SUFFIX = " (substage)"  # after a covariate's name, for the column of its substages
# The ridge penalty of every clinical Cox model. It keeps a level without events finite. It shrinks only the substage
# indicators, which are scaled so that it amounts to their prior.
COVARIATE_PENALTY = 0.01
SUBSTAGE_PRIOR_SDS = (0.1, 0.2, 0.35, 0.6, 1.0)  # candidates, on the log hazard scale
ALWAYS_ALLOWED_TERMS = 30  # however few the events


def require_term_count(covariates: pd.DataFrame, event_count: int | None = None) -> None:
    """Refuse more than `MAX_COVARIATE_TERMS` model terms; and, past `ALWAYS_ALLOWED_TERMS`, more than `event_count`."""
    term_count = sum(
        1 if is_numeric_dtype(column) else max(column.nunique() - 1, 0) for _, column in covariates.items()
    )
    limit, scope = MAX_COVARIATE_TERMS, ""
    if event_count is not None and event_count < limit:
        limit, scope = max(ALWAYS_ALLOWED_TERMS, event_count), f" for {event_count} events"
    if term_count > limit:
        raise UserError(
            f"`clinical.covariates` gives the clinical model {term_count} terms, over the limit of {limit}{scope}. "
            "Keep the established prognostic factors, and give the rest as a layer of kind `other`."
        )


@dataclass(frozen=True)
class CovariateEncoder:
    terms: list[dict[str, Any]]
    """A `column`, the `level` it marks if any, its `mean` and `sd`. A `reference` level is left out of the design.

    A term with `knots` is a piece of a spline. A numeric covariate's first term has the training `quartiles`, and
    `is_indicator` if its values were 0 and 1. A term whose column ends with `SUBSTAGE_SUFFIX` is a substage's
    deviation from its stage.
    """

    @classmethod
    def fit(cls, covariates: pd.DataFrame) -> CovariateEncoder:
        terms = []
        for name, column in covariates.loc[:, [not _is_substage(name) for name in covariates]].items():
            known = column.dropna()
            if not is_numeric_dtype(column):
                shares = known.value_counts(normalize=True).sort_index().sort_values(ascending=False, kind="stable")
                terms += [
                    {"column": name, "level": level, "mean": share, "sd": 1.0, "reference": rank == 0}
                    for rank, (level, share) in enumerate(shares.items())
                ]
            elif known.nunique() > 1:
                term = {"column": name, "level": None, "mean": known.mean(), "sd": known.std(), "reference": False}
                quartiles = known.quantile([0.25, 0.5, 0.75]).tolist()
                terms.append(term | {"quartiles": quartiles, "is_indicator": set(known) == {0, 1}})
        return cls(terms)

    @classmethod
    def fit_to_outcome(cls, covariates: pd.DataFrame, y: np.ndarray) -> CovariateEncoder:
        """Return the clinical model's encoder: with the splines and substages that these training patients support."""
        return cls.fit(covariates).with_curves(covariates, y).add_substages(covariates, y)

    def add_substages(self, covariates: pd.DataFrame, y: np.ndarray) -> CovariateEncoder:
        """Add a random effect for each substage, with the prior SD that maximises the marginal likelihood.

        A sparse substage is thereby shrunk to its stage, and none is added unless BIC prefers the random effects.
        """
        encoder = self
        for name in filter(_is_substage, covariates):
            terms = [
                {"column": name, "level": level, "mean": 0.0, "sd": 1.0, "reference": False}
                for level in sorted(covariates[name].dropna().unique())
            ]
            design, indicators = encoder.transform(covariates), CovariateEncoder(terms).transform(covariates)
            scales = [np.inf, *(COVARIATE_PENALTY**-0.5 / prior_sd for prior_sd in SUBSTAGE_PRIOR_SDS)]
            fits = (CoxRegression(COVARIATE_PENALTY).fit(np.hstack([design, indicators / each]), y) for each in scales)
            log_evidence = np.array([fit.compute_log_evidence() for fit in fits])
            bic_penalty = np.log(max(y["event"].sum(), 1)) / 2  # the variance is one more parameter
            scale = scales[np.argmax(log_evidence - bic_penalty * np.isfinite(scales))]
            if scale < np.inf:
                encoder = CovariateEncoder([*encoder.terms, *(term | {"sd": scale} for term in terms)])
        return encoder

    @property
    def substage_penalties(self) -> np.ndarray:
        """For each column of the design: the penalty in a Cox model whose other terms are unpenalised."""
        is_substage = [_is_substage(term["column"]) for term in self.terms if not term["reference"]]
        return COVARIATE_PENALTY * np.array(is_substage, float)

    def with_curves(self, covariates: pd.DataFrame, y: np.ndarray) -> CovariateEncoder:
        """Adds a spline for each number whose effect these training patients show to be bent."""
        terms, straight = list(self.terms), self.transform(covariates)
        for name in (name for name, levels in self.levels().items() if not levels):
            known, curve = covariates[name].notna().to_numpy(), []
            values = covariates[name][known].to_numpy(float)
            for knots in knots_of_terms(values, y[known]):
                piece = spline_term(values, knots)
                moments = {"mean": piece.mean(), "sd": piece.std()}
                curve.append({"column": name, "level": None, **moments, "reference": False, "knots": knots})
            if curve and joint_score_p(CovariateEncoder(curve).transform(covariates), straight, y) < BENT:
                terms += curve
        return CovariateEncoder(terms)

    def levels(self) -> dict[str, list[str]]:
        """By covariate. One that holds numbers has none."""
        terms = [term for term in self.terms if not _is_substage(term["column"])]
        levels: dict[str, list[str]] = {term["column"]: [] for term in terms}
        for term in terms:
            if term["level"] is not None:
                levels[term["column"]].append(term["level"])
        return levels

    def respelt(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """New patients' categories as training spelt them, also where the new column holds only numbered ones."""
        covariates = covariates.copy()
        for name, levels in self.levels().items():
            if levels:
                spelling = {level_key(level): level for level in levels}
                cells = covariates[name].dropna().unique()
                respelling = {cell: spelling.get(level_key(str(cell)), cell) for cell in cells if cell not in levels}
                covariates[name] = [respelling.get(cell, cell) for cell in covariates[name]]
        return covariates

    def usable(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """False where `transform` has to take the average."""
        flags = {
            name: covariates[name].isin(levels) if levels else covariates[name].notna()
            for name, levels in self.levels().items()
        }
        return pd.DataFrame(flags, covariates.index, dtype=bool)

    def transform(self, covariates: pd.DataFrame) -> np.ndarray:
        """Centred, so that a missing value or a level never seen in training counts as the average patient."""
        design, usable = [], self.usable(covariates)
        covariates = covariates.reindex(columns=list({term["column"] for term in self.terms}))  # substages are optional
        for term in self.terms:
            column = covariates[term["column"]]
            if _is_substage(term["column"]):  # an unknown substage has its stage's effect
                column = column == term["level"]
            elif term["level"] is not None:
                column = (column == term["level"]).where(usable[term["column"]])
            elif knots := term.get("knots"):
                column = pd.Series(spline_term(column.to_numpy(float, na_value=np.nan), knots))
            if not term["reference"]:
                design.append((column.to_numpy(float, na_value=np.nan) - term["mean"]) / term["sd"])
        return np.nan_to_num(np.reshape(design, (len(design), len(covariates))).T)


def _is_substage(column_name: object) -> bool:
    return str(column_name).endswith(SUBSTAGE_SUFFIX)
