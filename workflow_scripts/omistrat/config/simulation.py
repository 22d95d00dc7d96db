"""The settings of a simulated cohort, and the description of its files."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from omistrat.settings import Count, Kind, Section, Share


class Simulation(Section):
    patients: int = Field(300, ge=30)
    """Patients."""
    features: dict[Kind, Count] = {"expression": 2000, "methylation": 3000, "mirna": 300, "cnv": 1500}
    """Features of each layer."""
    subtypes: list[Annotated[float, Field(gt=0)]] = Field([4, 3, 2, 1], min_length=1)
    """Relative size of each planted subtype. One entry plants none."""
    nested: bool = False
    """Make the subtypes close pairs."""
    separation: float = Field(1, ge=0)
    """Spread of the subtypes' means in the features that differ, in noise standard deviations."""
    background: float = Field(0.1, ge=0)
    """Spread of the loadings of four continuous factors that all layers share, as tumour purity is shared."""
    prognostic: int = Field(5, ge=0)
    """Planted prognostic features."""
    effect: float = 0.8
    """Log hazard ratio of each, for one standard deviation."""
    censored: Share = 0.4
    """Rough share of patients without the event."""
    plate_effect: float = Field(0, ge=0)
    """Spread of the shifts that the batch `plate` gives the features, in noise standard deviations."""
    seed: int = Field(1, ge=0)
    """Seed of the simulated data."""


def simulated_cohort(kinds: Mapping[Any, int]) -> dict[str, Any]:
    """The description of the simulator's files, with paths relative to its folder."""
    maps = {"methylation": {"probe_map": "probe_map.tsv"}}
    return {
        "layers": {kind: {"kind": kind, "path": f"{kind}.tsv.gz", **maps.get(kind, {})} for kind in kinds},
        "clinical": {
            "path": "clinical.tsv",
            "covariates": ["age", "stage"],
            "batch": ["plate"],
            "describe": ["planted_subtype"],
        },
    }
