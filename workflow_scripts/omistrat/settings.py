"""Analysis settings and their defaults, which are those of `effort: standard`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from omistrat.catalog.kinds import KINDS

VOTING_SCHEMES = ("cv", "bootstrap")

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[tuple(KINDS)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, defer_build=True
    )


class LayerFilter(Section):
    max_missing: Share = 0.2
    """Drop features that are missing in a larger share of patients."""
    min_variance: float = Field(0, ge=0)
    """Drop features that vary less. Constant features always go."""
    top_variance: float = Field(1, gt=0, le=1)
    """Keep only this share of features, the most variable."""
    drop_rare: bool = False
    """Keep only features that are non-zero in over half of patients and above 1 in over a tenth."""
    min_carriers: Count = 5
    """Carriers that a mutation needs outside hypermutated tumours; or gains, or losses, for a discrete marker."""
    min_carrier_share: Share = 0.02
    """The same, as a share of the patients who were measured."""
    collapse_duplicates: bool = False
    """Let one feature stand for all that have identical values."""
    outlier_z: float = Field(5, ge=1, le=1e6)
    """Clip values this many standard deviations from the feature's mean. Mutations are never clipped."""
    max_patient_outliers: Share = 0.2
    """A sample with a larger share of clipped values is an outlier, and counts as absent."""
    max_patient_missing: Share = 0.5
    """A sample that lacks a larger share of the commonly measured features counts as absent."""


class _ByKind(Section):
    def of(self, kind: str) -> LayerFilter:
        return getattr(self, kind)


if TYPE_CHECKING:
    Filters = _ByKind
else:
    _defaults = {name: (LayerFilter, LayerFilter(**kind.filters)) for name, kind in KINDS.items()}
    Filters = create_model("Filters", __base__=_ByKind, __module__=__name__, **_defaults)


class Network(Section):
    gate: Count = 64
    """Units that each layer is compressed to, and that attention gates."""
    embedding: Count = 32
    """Width of each layer's embedding."""
    hidden: list[Count] = [64]
    """Hidden widths of the joint encoder. The decoders mirror them."""
    latent: int = Field(10, ge=2)
    """Latent dimensions."""
    attention: bool = True
    """False leaves the gate out."""


class Training(Section):
    epochs: Count = 15
    """Longer training memorises patients, and the members then agree less."""
    batch_size: Count | None = None
    """Patients in each step. Null: 64, or a sixth of a smaller cohort."""
    learning_rate: float = Field(3e-3, gt=0)
    """For Adam."""
    error: Literal["mean", "sum"] = "mean"
    """Squared error averaged over each layer's features (STRIVE) or summed (the ovarian paper)."""
    kl_weight: float | None = Field(None, ge=0)
    """Weight of the KL term. Null: a fifth of the variance of the weakest direction that the latent has room for."""
    cross_layer: bool = True
    """Reconstruct all layers from one at a time, which favours what the layers share."""


class Vae(Section):
    members: Count = 60
    """Networks in the ensemble."""
    group: Count = 30
    """Members that train together as one batched model."""
    rank: Count | None = 64
    """Components kept of each layer, at most a quarter of the patients. Null keeps all, or 128 past 2,000 patients."""
    joined: bool = False
    """Treat all layers as one, as the ovarian paper does."""
    network: Network = Network()
    training: Training = Training()

    @property
    def groups(self) -> int:
        return -(-self.members // self.group)


class Graph(Section):
    enabled: bool = False
    """Give the VAE the graph network's embedding as a further layer."""
    edges: str = "correlation"
    """`correlation`, a GMT file whose gene sets link their members, or a table with two features or genes a row."""
    nodes: Count = 1000
    """Most variable features taken from each layer."""
    neighbours: Count = 10
    """Edges drawn from each node by correlation or gene sets."""
    channels: list[Count] = Field([4, 2], min_length=1)
    """Width of each graph convolution."""
    steps: Count = 150
    """Training steps."""


class Clustering(Section):
    k: int | None = Field(None, ge=2, le=30)
    """Number of subtypes. Null chooses it by `k_rule`."""
    max_k: int = Field(8, ge=2, le=30)
    """Every k from 2 to this is tried."""
    k_rule: Literal["mixture", "silhouette"] = "mixture"
    """`mixture` takes the groups that gaps part, or else the finest cuts that repeat. The papers use `silhouette`."""
    method: Literal["consensus", "kmeans"] = "consensus"
    """Gaps and then spectral clustering of pooled neighbour graphs, or the papers' k-means on the latent space."""
    resamples: int = Field(20, ge=2)
    """Draws of patients and members behind `stability` and the verdicts. At least five are drawn."""


class Pfi(Section):
    candidates: Count = 100
    """Features taken from each layer by encoder weight."""
    top: Count = 50
    """Features kept by permutation importance for the refit."""
    splits: Count = 5
    """Repeats of the 70/30 split."""
    permutations: Count = 5
    """Permutations of each feature."""
    trees: Count = 100
    """Trees in the forest and in each booster."""


class Subtypes(Clustering):
    keep_sex_chromosomes: bool = False
    """Where a layer has a probe map, X and Y are otherwise left out of the subtypes."""
    ablation: bool = True
    """Compare the subtypes with those of simpler and other methods."""
    vae: Vae = Vae()
    graph: Graph = Graph()
    pfi: Pfi = Pfi()


class Voting(Section):
    folds: int = Field(5, ge=2)
    """Inner folds."""
    repeats: Count = 2
    """Repeats of the inner folds, for PRISM's voting."""
    trees: Count = 300
    """Trees in each forest."""
    max_features: Count = 2000
    """Most variable features of each layer that forests and PRISM's filters see."""
    draws: Count = 10
    """Bootstrap draws. Only the grid uses them."""


class Selection(Section):
    method: Literal["summary", "votes"] = "summary"
    """`summary` takes the features that best reproduce a score of all features. `votes` is PRISM's voting."""
    threshold: Share = 0.5
    """Share of the possible votes that a feature needs."""
    min_size: Count = 5
    """Fewest features in the panel, where there are so many candidates."""
    max_size: Count = 30
    """Most features in the panel."""
    max_correlation: float = Field(0.7, gt=0, le=1)
    """A feature is passed over when it correlates more than this with one already in the panel."""


class Elimination(Section):
    splits: Count = 3
    """Train/test splits, each with its own run of recursive elimination."""
    step: float = Field(0.1, ge=0, lt=1)
    """Share of the features dropped at each step, and at least one."""


class Panels(Section):
    enabled: bool = True
    """False leaves this half out, for a cohort with few events."""
    folds: int = Field(5, ge=2)
    """Outer folds, unless the cohort has a `folds` file."""
    repeats: Count = 3
    """Repeats of the outer folds. If you state it without `max_repeats`, none is added."""
    max_repeats: Count = 12
    """Further repeats are drawn, up to this many in all, while `adds` could still depend on the seed."""
    max_features: Count = 20_000
    """Most variable features that each layer keeps inside a fold."""
    horizons: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = Field([], max_length=10)
    """Days, for AUC, calibration and decision curves. Empty: those of 1, 3 and 5 years that the follow-up covers."""
    compare: dict[Annotated[str, Field(min_length=1)], Annotated[str, Field(min_length=1)]] = {}
    """Published signatures by name: files with a column `feature`, and optionally `weight` and `layer`."""
    grid: bool = False
    """Also score the paper's grids: filter by model, voting scheme, fusion and layer combination."""
    voting: Voting = Voting()
    selection: Selection = Selection()
    elimination: Elimination = Elimination()

    @property
    def schemes(self) -> tuple[str, ...]:
        """Of PRISM's voting. Only the grid needs the bootstrap."""
        return VOTING_SCHEMES if self.grid else ("cv",) if self.selection.method == "votes" else ()


class Biology(Section):
    permutations: int = Field(5000, ge=100)
    """Random gene sets behind each subtype's GSEA p-values."""
    min_set_size: Count = 10
    """Smallest gene set tested, counted in genes that could have been picked."""
    max_set_size: Count = 500
    """Largest gene set tested."""


class Report(Section):
    patients: bool = False
    """Put patients' IDs in the page, so that they can be looked up."""


class Jobs(Section):
    train_vae: Count = 1
    """Jobs that share the ensemble's groups."""
    pfi: Count = 2
    """Jobs that share the PFI splits."""
    vote: Count = 8
    """Jobs that share the voting resamples."""
    panel: Count = 2
    """Jobs that share the outer folds."""
    grid: Count = 4
    """Jobs that share the outer folds of the grid."""


class Analysis(Section):
    """What can be set for all cohorts and overridden for one."""

    seed: int = Field(1, ge=0)
    """Every random draw follows from it."""
    effort: Literal["quick", "standard", "paper"] = "standard"
    """How many trees, resamples, repeats and ensemble members."""
    filters: Filters = Filters()
    """By kind of layer."""
    subtypes: Subtypes = Subtypes()
    panels: Panels = Panels()
    biology: Biology = Biology()
    report: Report = Report()
    jobs: Jobs = Jobs()
    """How work is split. It never changes a result."""


EFFORTS: dict[str, dict[str, Any]] = {
    "quick": {
        "subtypes": {"resamples": 10, "ablation": False, "vae": {"members": 30}, "pfi": {"splits": 1, "trees": 50}},
        "panels": {
            "repeats": 1,
            "max_repeats": 6,
            "voting": {"repeats": 1, "trees": 100, "draws": 5},
            "elimination": {"splits": 2},
        },
        "biology": {"permutations": 2000},
        "jobs": {"pfi": 1, "vote": 2, "panel": 1, "grid": 2},
    },
    "standard": {},
    "paper": {
        "subtypes": {"resamples": 100, "vae": {"members": 120}, "pfi": {"splits": 20}},
        "panels": {
            "repeats": 5,
            "max_repeats": 25,
            "grid": True,
            "voting": {"repeats": 5, "trees": 1000, "draws": 100},
            "elimination": {"splits": 20},
        },
        "biology": {"permutations": 20_000},
        "jobs": {"pfi": 10, "vote": 104, "panel": 13, "grid": 26},
    },
}
