"""The survival half as one model, and its nested evaluation. The workflow runs the same stages as separate jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.duplicate_samples import link_duplicates
from omistrat.data.estimator import CohortModel, require_cohort, requires_fit
from omistrat.data.prediction.new_cohort import NewCohort, NewPatients
from omistrat.data.quality import MIN_EVENTS
from omistrat.data.tables import with_study_column
from omistrat.errors import UserError
from omistrat.panels import by_study, stages
from omistrat.panels.claims import GAIN
from omistrat.panels.comparators import compare_panel
from omistrat.panels.design import Designs
from omistrat.panels.equation import baseline_table, batch_shift_table, equation_table
from omistrat.panels.evaluation import grid_table
from omistrat.panels.extra_repeats import add_repeats_until_settled
from omistrat.panels.fold_preprocessing import build_designs
from omistrat.panels.grid_stage import score_grid
from omistrat.panels.marker_tables import name_fold_panels, tabulate_markers
from omistrat.panels.performance import measure_performance
from omistrat.panels.predictor import RiskPredictor
from omistrat.panels.signatures import find_signature
from omistrat.panels.splits import (
    Split,
    draw_folds,
    final_split,
    folds_table,
    leaves_studies_out,
    make_splits,
    read_folds,
)
from omistrat.panels.subgroups import subgroup_table
from omistrat.panels.verdicts import Conditions, estimate_seed_sd
from omistrat.runtime.threads import single_threaded
from omistrat.survival.across_studies import with_overall_hazard_ratios


class PanelModel(CohortModel):
    """Chooses a small panel of survival markers that adds to the covariates, and fits the risk models.

    What the panel is worth shows only in patients who did not choose it: see `evaluate`.

    Parameters
    ----------
    effort
        `quick`, `standard` or `paper`.
    seed
        The same seed gives the same answer as a run of the workflow, on any number of cores.
    filters
        As the config's `filters`, by kind of layer.
    cores
        Threads to use. None takes all that the process may run on.
    progress
        Whether to show progress bars.
    **settings
        Any key under `panels` in the config, such as `selection={"method": "votes"}` for PRISM's voting.

    Attributes
    ----------
    panel_
        The markers, as in `panel.tsv`. Their `stability` needs outer folds, and is empty.
    votes_
        Every candidate, as in `votes.tsv`.
    equation_, baseline_
        The formula; and its baseline survival and the cut-offs of its risk groups. As their result files.
    batch_shifts_, marker_studies_
        The markers' batch corrections, and their hazard ratios in each pooled study. As their result files.
    duplicate_samples_
        The pairs of samples that were kept in one fold, as in `duplicate_samples.tsv`.

    Examples
    --------
    >>> panel = om.PanelModel(effort="quick", selection={"max_size": 5}).fit(cohort)
    >>> len(panel.panel_)
    5
    """

    SECTION = "panels"

    def __init__(
        self,
        effort: str = "standard",
        seed: int = 1,
        *,
        filters: Mapping[str, Any] | None = None,
        cores: int | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__(effort, seed, filters, cores, progress, settings)

    @single_threaded()
    def fit(self, cohort: Cohort) -> Self:
        """Returns the model, fitted to the cohort's patients who have follow-up."""
        self._start_fit(cohort)
        self._clinical, self.duplicate_samples_ = _prepare_clinical(cohort)
        settings, seed, everyone = self.settings.panels, self.settings.seed, final_split(cohort.clinical)
        designs = self._build_designs(cohort, self._clinical, [everyone])
        schemes = ["cv"] if settings.selection.method == "votes" else []
        ballots = stages.ballot_box(stages.vote(designs, [everyone], schemes, settings.voting, seed, self.workers))
        self._final = stages.fit_final(designs, everyone, ballots, settings.voting, settings.selection, seed)
        self._preprocessing = designs.preprocessing(everyone)
        self._kinds = {name: self._kinds[name] for name in self._preprocessing}  # a layer may have no usable feature
        self._matrices = {name: layer.matrix for name, layer in cohort.layers.items()}
        tables = tabulate_markers(
            self._final.candidates,
            None,
            self._matrices,
            self._features,
            self._preprocessing,
            self._kinds,
            self._filters,
            cohort.clinical,
        )
        self.panel_, self.votes_ = tables.panel, tables.votes.reset_index(drop=True)
        self.equation_ = equation_table(self._final, self._features)
        self.baseline_ = baseline_table(self._final, cohort.clinical, settings.horizons)
        self.batch_shifts_ = batch_shift_table(self._final, self._features, self._preprocessing)
        in_studies = by_study.markers_by_study(self.panel_, self._matrices, self._features, cohort.clinical)
        self.marker_studies_ = with_overall_hazard_ratios(in_studies, by_study.MARKER_KEYS)
        self._fitted = True
        return self

    def _build_designs(self, cohort: Cohort, clinical: Clinical, splits: Sequence[Split]) -> Designs:
        matrices = {name: layer.matrix for name, layer in cohort.layers.items()}
        features = {name: layer.feature_table for name, layer in cohort.layers.items()}
        filters = {name: self.settings.filters.of(layer.kind) for name, layer in cohort.layers.items()}
        cap, threads = self.settings.panels.max_features, self.workers.threads
        return build_designs(matrices, features, filters, clinical, cap, threads, splits)

    @cached_property
    @requires_fit
    @single_threaded()
    def predictor_(self) -> RiskPredictor:
        """What a saved model keeps."""
        return RiskPredictor.of(
            self._matrices,
            self._features,
            self._kinds,
            self._filters,
            self._preprocessing,
            self._clinical,
            self._final.encoder,
            self._final.models,
        )

    @requires_fit
    @single_threaded()
    def predict(self, patients: NewPatients, days: Sequence[float] = (), standardise: bool = False) -> pd.DataFrame:
        """By patient: the panel's `risk`, the other models' risks, survival probabilities, `risk_group` and a `note`.

        Parameters
        ----------
        patients
            A `Cohort`, whose covariates are used too, or a dict of some of the model's layers. Their values are read
            on the training layer's scale, unless a `Layer` states another.
        days
            Times at which to give the chance of no event.
        standardise
            Z-score within the new cohort, for another platform. Only then do patients affect each other.

        Examples
        --------
        >>> list(panel.predict(cohort[cohort.patients[:3]]))[:6]
        ['risk', 'risk_clinical', 'risk_clinical+panel', 'risk_omics', 'risk_clinical+omics', 'risk_group']
        """
        predictor = self.predictor_
        new = NewCohort(patients, self.trained_layers_, predictor.inputs, standardise)
        covariates = predictor.align_covariates(patients.covariates) if isinstance(patients, Cohort) else None
        return new.checked(predictor.predict(new, covariates, days))

    def _findings(self) -> str:
        layers = ", ".join(f"{count} {layer}" for layer, count in self.panel_["layer"].value_counts().items())
        return f"{len(self.panel_)} markers ({layers}) from {self._cohort.clinical.events} events"


def _prepare_clinical(cohort: Cohort) -> tuple[Clinical, pd.DataFrame]:
    """Return the clinical table with duplicate samples in one group, and the pairs of those samples."""
    if cohort.clinical.events < MIN_EVENTS:
        raise UserError(f"The cohort has {cohort.clinical.events} events, and a panel needs {MIN_EVENTS}.")
    cohort.clinical.require_estimable_model()
    pairs = cohort.find_duplicate_samples()
    return link_duplicates(cohort.clinical, pairs), pairs


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What `evaluate` returns. Each frame is as its file under `panels/`.

    Attributes
    ----------
    performance
        By model: the C-index, and the gain over the clinical model, with intervals; and whether it `adds`, or
        `is_borderline`.
    predictions
        Each patient's out-of-fold risk, by repeat and model.
    fold_panels
        The panel that each fold chose.
    comparison
        The panel against random panels, the signatures in `compare` and the cohort's `scores`.
    studies
        Of a pooled cohort: the C-index in each study that was left out, and their summary.
    subgroups
        The panel within the cohort's `subgroups`, and within the subtypes if they were given.
    folds, within_batches, auc, calibration, decision_curves, risk_groups, size_curve, overlap, duplicate_samples
        The other tables.
    grid
        PRISM's other recipes, with `grid=True`; otherwise None.

    Examples
    --------
    >>> result = om.evaluate(om.PanelModel(effort="quick", folds=3), cohort)
    >>> sorted(result.fold_panels["fold"].unique().tolist())
    [1, 2, 3]
    """

    performance: pd.DataFrame
    predictions: pd.DataFrame
    fold_panels: pd.DataFrame
    folds: pd.DataFrame
    within_batches: pd.DataFrame
    auc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curves: pd.DataFrame
    risk_groups: pd.DataFrame
    size_curve: pd.DataFrame
    overlap: pd.DataFrame
    comparison: pd.DataFrame
    subgroups: pd.DataFrame
    studies: pd.DataFrame
    duplicate_samples: pd.DataFrame
    grid: pd.DataFrame | None

    def __repr__(self) -> str:
        table = self.performance[["model", "c_index", "ci_low", "ci_high", *GAIN, "adds", "is_borderline"]]
        patients, folds = (
            len(self.predictions.filter(["study", "patient"]).drop_duplicates()),
            len(self.predictions.groupby(["repeat", "fold"])),
        )
        rows = table.to_string(index=False, float_format="%.3f", na_rep="")
        return f"Evaluation of {patients} patients in {folds} outer folds\n{rows}"


@single_threaded()
def evaluate(
    model: PanelModel,
    cohort: Cohort,
    folds: pd.DataFrame | pd.Series | str | Path | None = None,
    subtypes: pd.Series | None = None,
) -> Evaluation:
    """Repeats the model's whole fit, from the filters to the panel's size, inside each outer fold.

    Parameters
    ----------
    model
        Only its settings are used, and it stays as it is.
    cohort
        Patients without follow-up are not scored.
    folds
        Indexed by patient, with each patient's fold in a column for each repeat; or such a file. None takes the
        cohort's `folds` file from its config, or else leaves out each pooled study in turn, or else draws folds
        that are stratified by event, with up to `max_repeats` repeats. Duplicate samples always share a fold.
    subtypes
        By patient, as in `SubtypeModel.assignments_["subtype"]`, to judge the panel within each.

    Examples
    --------
    >>> result = om.evaluate(om.PanelModel(effort="quick", folds=3), cohort)
    >>> result.performance["model"].tolist()
    ['clinical', 'panel', 'clinical+panel', 'omics', 'clinical+omics']
    """
    if not isinstance(model, PanelModel):
        raise UserError(f"evaluate needs a PanelModel, not {type(model).__name__}.")
    if isinstance(folds, int):
        raise UserError(f"`folds` is a table of each patient's fold. For a number, use PanelModel(folds={folds}).")
    require_cohort(cohort)
    settings, seed, workers = model.settings.panels, model.settings.seed, model.workers
    clinical, duplicate_samples = _prepare_clinical(cohort)
    given = cohort.folds if folds is None else folds
    assigned = (
        draw_folds(clinical, settings.folds, settings.repeats, seed) if given is None else read_folds(given, clinical)
    )
    splits = make_splits(assigned, clinical)
    matrices = {name: layer.matrix for name, layer in cohort.layers.items()}
    features = {name: layer.feature_table for name, layer in cohort.layers.items()}
    kinds = {name: layer.kind for name, layer in cohort.layers.items()}
    signatures = {
        name: find_signature(Path(path).expanduser(), matrices, features, kinds)
        for name, path in settings.compare.items()
    }
    build = partial(model._build_designs, cohort, clinical)
    designs, outer, voting, selection = build(splits), splits[1:], settings.voting, settings.selection

    ballots = stages.ballot_box(stages.vote(designs, outer, settings.schemes, voting, seed, workers))
    results = stages.score_folds(designs, outer, ballots, voting, selection, seed, workers)
    grid = None
    if settings.grid:
        cells, _ = score_grid(designs, outer, ballots, voting, selection, settings.elimination, seed, workers)
        grid = grid_table(cells, clinical.y(), seed)
    are_folds_drawn = given is None and not leaves_studies_out(clinical)
    if are_folds_drawn:
        results, assigned = add_repeats_until_settled(
            results, assigned, clinical, build, settings.folds, settings.max_repeats, voting, selection, seed, workers
        )
    conditions, seed_sd = Conditions.from_clinical(clinical), estimate_seed_sd(assigned.shape[1], are_folds_drawn)
    performance = measure_performance(results, clinical, assigned, conditions, seed_sd, settings.horizons, seed)
    return Evaluation(
        **performance._asdict() | {"predictions": with_study_column(performance.predictions, cohort.study)},
        studies=by_study.with_summary_of_studies(
            by_study.left_out_studies(results.risks, results.rivals, signatures, clinical, seed),
            performance.performance,
        ),
        comparison=compare_panel(results.rivals, signatures, clinical, conditions, seed_sd, seed),
        duplicate_samples=duplicate_samples,
        subgroups=subgroup_table(performance.predictions, clinical, subtypes, seed),
        fold_panels=name_fold_panels(results.picks, features),
        folds=with_study_column(folds_table(assigned), cohort.study),
        grid=grid,
    )
