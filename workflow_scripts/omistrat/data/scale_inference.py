"""Telling a layer's scale from its values. Stray values never decide, and where two scales fit, none is chosen."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.scales import BETA_SLACK, LINEAR
from omistrat.data.survey import Survey
from omistrat.errors import UserError, examples

LOG_CEILING = 50  # no log2 abundance comes near this
M_CEILING = 20  # nor any M-value near this
MILLION = 1e6


class Scale(NamedTuple):
    name: str
    why: str


class UnclearScaleError(UserError):
    """Two scales fit. `choices` says what each would mean."""

    def __init__(self, evidence: str, choices: dict[str, str]) -> None:
        options = ", or ".join(f"`scale: {scale}` for {meaning}" for scale, meaning in choices.items())
        super().__init__(f"the scale is unclear: {evidence}. Give the layer {options}.")


def resolve_scale(kind: str, declared: str, survey: Survey) -> Scale:
    """The declared scale if the values allow it, or for `auto` the scale that they show."""
    if declared != "auto":
        if not fits(declared, kind, survey):
            raise UserError(
                f"{span(survey)}, which does not fit the scale '{declared}'. Correct the layer's `scale` or the file."
            )
        return Scale(declared, "as stated")
    if KINDS[kind].measures == "methylation":
        return _methylation_scale(survey)
    if KINDS[kind].measures != "anything":
        return _abundance_scale(kind, survey)
    if _look_like_intensities(survey):
        raise UnclearScaleError(
            f"{span(survey)}, and vary in proportion to their size, as mass-spectrometry intensities do",
            {"intensity": "intensities that need logging", "raw": "values to use as they are"},
        )
    return Scale("raw", f"the default for the kind {kind}")


def _look_like_intensities(survey: Survey) -> bool:
    positive = survey.values[survey.values > 0]
    if survey.lowest < 0 or not len(positive) or (positive > 1000).mean() < 0.8:
        return False
    variation = np.nanstd(survey.sample, axis=1) / np.maximum(np.nanmean(survey.sample, axis=1), 1)
    return bool(np.median(variation) > 0.25)


def fits(scale: str, kind: str, survey: Survey) -> bool:
    """False only where the values rule the scale out."""
    values = survey.values
    if scale in ("beta", "percent"):
        top = 1 if scale == "beta" else 100
        in_range = (values >= -BETA_SLACK * top) & (values <= (1 + BETA_SLACK) * top)
        return bool(in_range.mean() > 0.9 and (values < 0).mean() < 0.2)
    if scale in LINEAR:
        return bool((values < 0).mean() < (0.4 if survey.highest > LOG_CEILING else 0.01))
    if scale in ("log", "ln", "log10"):
        return _is_linear(kind, survey) is not True
    return scale == "raw" or bool((values > M_CEILING).mean() < 0.1)


def span(survey: Survey) -> str:
    return f"values run from {survey.lowest:g} to {survey.highest:g}"


def _are_strays(features: np.ndarray, values: np.ndarray) -> bool:
    """Whether the marked values are very few, or lie in very few features."""
    return bool(features.sum() <= max(1, 0.05 * len(features)) or values.mean() <= 0.001)


def _require_one_scale(survey: Survey, odd_samples: np.ndarray, odd: str, usual: str) -> None:
    if odd_samples.any():
        raise UserError(
            f"{odd_samples.sum()} patients ({examples(survey.patients[odd_samples])}) seem to have {odd}, and the "
            f"others {usual}. Put all samples on one scale, or state the layer's `scale` if they are."
        )


def _methylation_scale(survey: Survey) -> Scale:
    values = survey.values
    in_unit, negative, large = ((values >= 0) & (values <= 1)).mean(), (values < 0).mean(), (values > M_CEILING).mean()
    beyond = (values < -BETA_SLACK) | (values > 1 + BETA_SLACK)
    if in_unit >= 0.8 and _are_strays((survey.lows < -BETA_SLACK) | (survey.highs > 1 + BETA_SLACK), beyond):
        exact = survey.lowest >= 0 and survey.highest <= 1
        strays = f"; {span(survey)}: those just outside are set to 0 or 1, and those far outside are missing"
        return Scale("beta", "all values lie from 0 to 1" if exact else f"nearly all values lie from 0 to 1{strays}")
    looks_like_betas = (np.nanmin(survey.sample, axis=0) >= 0) & (np.nanmax(survey.sample, axis=0) <= 1)
    looks_like_betas &= (~np.isnan(survey.sample)).sum(axis=0) >= 30
    if negative >= 0.02 and (np.abs(values) > 1 + BETA_SLACK).mean() >= 0.1 and large <= 0.05:
        _require_one_scale(survey, looks_like_betas, "beta values", "M-values")
        return Scale("m_value", f"{negative:.0%} of values are negative, and {1 - in_unit:.0%} lie outside 0 to 1")
    if negative < 0.1 and large >= 0.02 and (values > 125).mean() <= 0.05:
        _require_one_scale(survey, looks_like_betas, "beta values", "percentages")
        return Scale("percent", f"{span(survey)}, and {large:.0%} are over {M_CEILING}")
    raise UnclearScaleError(
        f"{span(survey)}, and {in_unit:.0%} lie from 0 to 1",
        {"m_value": "M-values", "percent": "percentages", "raw": "values to use as they are"},
    )


def _abundance_scale(kind: str, survey: Survey) -> Scale:
    linear, over = _is_linear(kind, survey), survey.sample > LOG_CEILING
    features = f"{(survey.highs > LOG_CEILING).sum():,} of {len(survey.highs):,} features go over {LOG_CEILING}"
    if linear is None:
        raise UnclearScaleError(
            f"{span(survey)}; {features}, and {(survey.values < 0).mean():.0%} of values are negative",
            {"raw": "logarithms or z-scores", "tpm": "linear abundances", "counts": "counts"},
        )
    if not linear:
        _require_one_scale(survey, over.sum(axis=0) > max(10, 0.1 * len(over)), "linear values", "logarithms")
        if survey.highest <= LOG_CEILING:
            return Scale("log", f"no value is over {LOG_CEILING}")
        return Scale("log", f"only {features}, and the rest look like logarithms or z-scores")
    is_fractional = (survey.sample % 1 > 0).any(axis=0)
    if np.median(over.sum(axis=0)) >= 20:
        _require_one_scale(survey, ~over.any(axis=0) & is_fractional, "logarithms", "linear values")
    scale = _protein_scale(survey) if KINDS[kind].measures == "intensities" else _counts_or_normalised(survey)
    negative = "; negative values count as zero" if survey.lowest < 0 else ""
    return Scale(scale.name, f"{features}; {scale.why}{negative}")


def _is_linear(kind: str, survey: Survey) -> bool | None:
    """True for linear abundances, False for logarithms and z-scores, None where it cannot be told."""
    high_features, values = survey.highs > LOG_CEILING, survey.values
    if not high_features.any():
        return False
    negative = (values < 0).mean()
    if negative >= 0.1:
        # Z-scores have long tails, and a feature or two may have been left uncentred.
        far = np.sort((np.abs(survey.sample) > LOG_CEILING).sum(axis=1))
        if far[: -max(1, len(far) // 50)].sum() <= 0.005 * len(values):
            return False
    if negative >= 0.35:
        return None
    if (values > LOG_CEILING).mean() >= 0.2:
        return True

    # Among the other features, linear values lead up to the ceiling and vary in proportion to their size.
    lower, middle, upper = np.nanquantile(survey.sample, [0.25, 0.5, 0.75], axis=1)
    others = (middle > 0) & (middle <= LOG_CEILING)
    if not others.any():
        return None
    leading = others & (middle >= np.quantile(middle[others], 0.9))
    variation = np.median((upper - lower)[leading] / 1.35 / middle[leading])
    near_ceiling = ((survey.highs > LOG_CEILING / 2) & ~high_features).sum()
    leads_up = near_ceiling >= max(2, high_features.sum() / 10)
    if leads_up and variation >= 0.2:
        return True
    # Only logged intensities come near the ceiling, and they vary little for their size.
    like_logs = (KINDS[kind].measures == "intensities" and variation < 0.1) if leads_up else variation < 0.4
    return False if like_logs and _are_strays(high_features, values > LOG_CEILING) else None


def _protein_scale(survey: Survey) -> Scale:
    if np.quantile(survey.values[survey.values > 0], 0.001, method="lower") > LOG_CEILING:
        return Scale("intensity", "no value lies near zero, so a zero means not detected")
    return Scale("tpm", "small values occur, so a zero is a measurement")


def _counts_or_normalised(survey: Survey) -> Scale:
    """Salmon's and RSEM's counts are fractional too. What gives them away is that samples differ in depth."""
    positive = survey.values[survey.values > 0]
    if (whole := (positive == np.rint(positive)).mean()) > 0.25:
        return Scale("counts", f"{whole:.0%} of the positive values are whole numbers")
    totals = pd.Series(survey.totals(), survey.matrix.patients)[survey.patients].to_numpy()
    sample, totals = survey.sample[:, totals > 0], totals[totals > 0]
    expressed = sample[(sample > 0).mean(axis=1) >= 0.9]
    if len(expressed) < 20 or len(totals) < 10:
        return Scale("tpm", "they are fractional")

    # As DESeq's size factors: how far each sample's typical feature lies above that feature's mean.
    logs = pd.DataFrame(np.log2(np.where(expressed > 0, expressed, np.nan)))
    ratios = logs.sub(logs.mean(axis=1), axis=0)
    depth, log_totals = ratios.median(), pd.Series(np.log2(totals))
    spread = min(_spread(depth), _spread(log_totals))
    if spread < 0.15:
        return Scale("tpm", "they are fractional, and the samples hardly differ in depth")
    agreement, scatter = depth.rank().corr(log_totals.rank()), (ratios - depth).std(axis=1).median()
    evidence = f"they are fractional, and the samples' totals run from {totals.min():.3g} to {totals.max():.3g}"
    beyond_tpm = np.quantile(totals, 0.9) > 1.5 * MILLION
    # The genes of a signature move together too, but not all of them, and not more than they move apart.
    in_step = len(expressed) >= 100 and spread > scatter and (ratios.corrwith(depth, axis=1) > 0.6).mean() >= 0.95
    if (beyond_tpm and agreement >= 0.5) or (in_step and agreement >= 0.8):
        return Scale("counts", f"{evidence}, with all features following")
    if agreement >= 0.8 and spread >= 0.25:
        raise UnclearScaleError(
            evidence, {"counts": "estimated counts, as of salmon or RSEM", "tpm": "normalised values, such as TPM"}
        )
    return Scale("tpm", "they are fractional, and the features do not follow the samples' totals")


def _spread(values: pd.Series) -> float:
    """As a standard deviation, but deaf to a few failed samples."""
    return float(values.quantile(0.95) - values.quantile(0.05)) / 3.29
