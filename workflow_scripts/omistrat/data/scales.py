"""Bringing a layer to the scale that the analysis expects: log2 abundances, or methylation betas."""

from dataclasses import dataclass

import numpy as np

LINEAR = ("counts", "tpm", "intensity")
BETA_SLACK = 0.25  # batch correction pushes betas a little past 0 and 1

TREATMENT = {
    "counts": "counts, converted to log2(counts per million + 1)",
    "tpm": "linear abundances, converted to log2(x + 1)",
    "intensity": "linear intensities, converted to log2(x + 1), with zero as missing",
    "log": "log-scale values, used as they are",
    "ln": "natural logarithms, converted to log2",
    "log10": "logarithms to base 10, converted to log2",
    "beta": "beta values, used as they are",
    "percent": "percent methylation, converted to beta values",
    "m_value": "M-values, converted to beta values",
    "calls": "mutated or wild type, with log2(1 + mutated genes) added as the feature 'mutation burden'",
    "raw": "used as they are",
}


@dataclass(frozen=True)
class Conversion:
    """Each patient's result depends on that patient's values alone, so this may precede cross-validation."""

    scale: str
    missing_codes: tuple[float, ...] = ()
    library_sizes: np.ndarray | None = None
    """For counts: one for each patient."""

    def changes(self, lowest: float, highest: float) -> bool:
        """Whether it would change any value of a layer with this range."""
        in_range = self.scale == "beta" and lowest >= 0 and highest <= 1
        return bool(self.missing_codes) or not (in_range or self.scale in ("log", "raw"))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """To features by patients. An abundance below zero, as background correction leaves, counts as zero."""
        values = without_codes(values, self.missing_codes)
        if self.scale in LINEAR:
            values = np.maximum(values, 0)
        match self.scale:
            case "counts":
                assert self.library_sizes is not None
                return np.log2(values * (1e6 / np.maximum(self.library_sizes, 1)).astype(np.float32) + 1)
            case "tpm":
                return np.log2(values + 1)
            case "intensity":
                return np.where(values > 0, np.log2(values + 1), np.float32(np.nan))
            case "ln":
                return values / np.float32(np.log(2))
            case "log10":
                return values / np.float32(np.log10(2))
            case "beta":
                return _as_betas(values)
            case "percent":
                return _as_betas(values / 100)
            case "m_value":
                return 1 / (1 + np.exp2(-np.clip(values, -60, 60)))
        return values


def without_codes(values: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    return np.where(np.isin(values, codes), np.float32(np.nan), values) if codes else values


def _as_betas(values: np.ndarray) -> np.ndarray:
    possible = (values >= -BETA_SLACK) & (values <= 1 + BETA_SLACK)
    return np.where(possible, np.clip(values, 0, 1), np.float32(np.nan))
