"""What each kind of layer means. A new kind is one more entry in `KINDS`. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import Any, Literal

_ABUNDANCE_SCALES = ("log", "ln", "log10", "counts", "tpm", "intensity")


@dataclass(frozen=True)
class LayerKind:
    measures: Literal["reads", "intensities", "methylation", "mutations", "anything"]
    """Says how `scale: auto` reads the values. Those of `anything` are used as they are."""
    scales: tuple[str, ...] = _ABUNDANCE_SCALES
    """That a user may state, beside `auto` and `raw`."""
    filters: dict[str, Any] = field(default_factory=dict)
    """Where its default filters differ from `LayerFilter`'s."""
    features: Literal["genes", "probes", "mirnas"] = "genes"
    """A gene identifies one of `genes` across platforms, but has many `probes`. `mirnas` act through their targets."""
    shows_expressed_genes: bool = False
    follows_loading: bool = True
    """Whether a shift of all a sample's features points at its handling, and not at its biology."""
    other_cancers_reach: float = 0.88
    """How closely another organ's tumours may follow a cohort's subtypes, as a correlation."""

    @property
    def has_levels(self) -> bool:
        """Whether each feature has a typical level, by which new values on another scale can be recognised."""
        return self.measures not in ("mutations", "anything")

    @property
    def may_be_antibodies(self) -> bool:
        return self.measures == "intensities"

    @property
    def analysis_scale(self) -> str:
        """The scale that all others are converted to."""
        return {"methylation": "beta", "mutations": "calls", "anything": "raw"}.get(self.measures, "log")


KINDS = {
    "expression": LayerKind("reads", filters={"min_variance": 0.01}, shows_expressed_genes=True),
    "methylation": LayerKind("methylation", ("beta", "m_value", "percent"), {"min_variance": 0.001}, "probes"),
    "mirna": LayerKind("reads", filters={"drop_rare": True}, features="mirnas", other_cancers_reach=0.93),
    "cnv": LayerKind("anything", filters={"collapse_duplicates": True}, follows_loading=False),
    "protein": LayerKind("intensities"),
    # A hypermutated tumour is no outlier, and a sample on a small gene panel is not broken.
    "mutation": LayerKind(
        "mutations", ("calls",), {"max_patient_outliers": 1, "max_patient_missing": 1}, follows_loading=False
    ),
    "other": LayerKind("anything"),
}


def scales_of(kind: str) -> tuple[str, ...]:
    return ("auto", "raw", *KINDS[kind].scales)


def holds_mutations(kind: str) -> bool:
    return kind in KINDS and KINDS[kind].measures == "mutations"


def holds_mirnas(kind: str) -> bool:
    return KINDS[kind].features == "mirnas"
