"""The subtype half as one model. The workflow runs the same stages as separate jobs."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.data.cohort import Cohort
from omistrat.data.estimator import CohortModel, requires_fit
from omistrat.data.fitting import fit_preprocessing
from omistrat.data.prediction.new_cohort import NewCohort, NewPatients
from omistrat.data.quality import Quality
from omistrat.data.sample_traits import sample_traits
from omistrat.runtime.threads import single_threaded
from omistrat.subtypes import comparison, mutation_tests, ranking, replication
from omistrat.subtypes.batch_review import review_batches
from omistrat.subtypes.description import Description, describe_subtypes
from omistrat.subtypes.discovery import discover_subtypes
from omistrat.subtypes.graph_layer import GRAPH, GraphLayer, fit_graph
from omistrat.subtypes.pfi_summary import mean_importances, summarise_subtypes
from omistrat.subtypes.predictor import SubtypePredictor
from omistrat.subtypes.prognosis import hazards_by_study
from omistrat.subtypes.row_space import RowSpace
from omistrat.subtypes.signature_tables import find_signatures
from omistrat.subtypes.training import train_ensemble
from omistrat.subtypes.wording import in_words
from omistrat.survival.across_studies import with_overall_hazard_ratios


class SubtypeModel(CohortModel):
    """Finds molecular subtypes with an ensemble of attention VAEs. Outcomes play no part.

    Parameters
    ----------
    k
        The number of subtypes. None chooses it from the data.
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
        Any other key under `subtypes` in the config, such as `max_k=5` or `vae={"members": 10}`.

    Attributes
    ----------
    assignments_
        By patient: `subtype`, numbered from the largest, and `confidence`, the probability of that subtype.
        Pooled patients also have their `study`.
    k_, supported_
        The number of subtypes, and whether a gap parts any of them from the rest.
    boundaries_
        For each two subtypes, the `verdict`: `distinct`, `graded` or `unstable`.
    k_scores_, latent_, variance_
        As their result files.
    summary_, characteristics_, associations_, survival_, hazards_
        As their result files. These and the following are computed when first asked for.
    signatures_, mutations_, contributions_, pfi_, pfi_features_, ablation_
        As their result files.
    batches_, replication_, study_hazards_
        As their result files. The last two are for pooled studies; for others, see `validate`.

    Examples
    --------
    >>> subtypes = om.SubtypeModel(effort="quick").fit(cohort)
    >>> subtypes.k_, subtypes.supported_, list(subtypes.assignments_)
    (3, True, ['subtype', 'confidence'])
    """

    SECTION = "subtypes"

    def __init__(
        self,
        k: int | None = None,
        effort: str = "standard",
        seed: int = 1,
        *,
        filters: Mapping[str, Any] | None = None,
        cores: int | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__(effort, seed, filters, cores, progress, {"k": k} | settings)

    @single_threaded()
    def fit(self, cohort: Cohort) -> Self:
        """Returns the model, fitted to the cohort's patients who pass the quality checks."""
        self._start_fit(cohort)
        settings, seed, threads = self.settings.subtypes, self.settings.seed, self.workers.threads
        matrices = {name: layer.matrix for name, layer in cohort.layers.items()}
        self._quality = Quality.of(matrices, self._filters, cohort.min_layers, cohort.clinical)

        self._layers, self._represents = {}, {}
        for name, matrix in matrices.items():
            (fitted,) = fit_preprocessing(
                name,
                matrix,
                self._features[name],
                [self._quality.usable(name)],
                self._filters[name],
                keep_sex_chromosomes=settings.keep_sex_chromosomes,
                threads=threads,
                study=cohort.study,
                batches=cohort.clinical.correct_for,
            )
            self._layers[name] = self._quality.scaled(name, matrix, fitted.preprocessing)
            self._represents[name] = fitted.verdicts["represents"].to_numpy()
        self._spaces = {name: RowSpace.of(layer, threads) for name, layer in self._layers.items()}

        self._trained_on = self._spaces | ({GRAPH: self._graph[1]} if settings.graph.enabled else {})
        self._ensemble = train_ensemble(list(self._trained_on.values()), settings.vae, seed, self.workers)
        found = discover_subtypes(self._ensemble, self._spaces, settings, seed)
        self._choice, self.boundaries_, self.variance_ = found.choice(), found.boundary_table(), found.variance()
        self.k_scores_, self.latent_ = found.solutions.scores.reset_index(), found.latent()
        self.assignments_, self.k_, self.supported_ = found.assignments(), found.k, found.supported
        self.assignments_ = self.assignments_.join(cohort.clinical.origin)
        self._fitted = True
        return self

    @requires_fit
    @single_threaded()
    def predict(self, patients: NewPatients, standardise: bool = False) -> pd.DataFrame:
        """By patient: `subtype`, `confidence` and a `note`. A patient unlike the training cohort gets no subtype.

        Parameters
        ----------
        patients
            A `Cohort`, or a dict of some of the model's layers. Their values are read on the training layer's scale,
            unless a `Layer` states another. A bare frame holds log2 abundances or beta values.
        standardise
            Z-score within the new cohort, for another platform. Only then do patients affect each other.

        Examples
        --------
        >>> list(subtypes.predict(cohort[cohort.patients[:3]]))
        ['subtype', 'confidence', 'note']
        """
        new = NewCohort(patients, self.trained_layers_, self.predictor_.inputs, standardise)
        return new.checked(self.predictor_.predict(new))

    @cached_property
    def _graph(self) -> tuple[GraphLayer, RowSpace]:
        settings = self.settings.subtypes.graph
        edges = None if settings.edges == "correlation" else Path(settings.edges).expanduser()
        return fit_graph(self._layers, self._features, settings, edges, self.settings.seed)

    @cached_property
    @requires_fit
    @single_threaded()
    def predictor_(self) -> SubtypePredictor:
        """What a saved model keeps."""
        settings, spaces = self.settings.subtypes, list(self._trained_on.values())
        graph = self._graph[0] if settings.graph.enabled else None
        return SubtypePredictor.of(
            self._layers, self._features, self._kinds, graph, spaces, self._ensemble, settings.vae, self.assignments_
        )

    @cached_property
    @requires_fit
    @single_threaded()
    def _description(self) -> Description:
        subtypes, clinical = self.assignments_["subtype"], self._cohort.clinical
        traits = [
            sample_traits(name, layer.kind, layer.matrix, layer.summary, self._quality.usable(name))
            for name, layer in self._cohort.layers.items()
        ]
        return describe_subtypes(subtypes, self.latent_, clinical, self._quality, traits, self.settings.seed)

    @property
    def summary_(self) -> dict[str, Any]:
        findings = self._description.findings
        return self._choice | findings

    @property
    def characteristics_(self) -> pd.DataFrame:
        return self._description.characteristics

    @property
    def associations_(self) -> pd.DataFrame:
        return self._description.associations

    @property
    def survival_(self) -> pd.DataFrame:
        return self._description.survival

    @property
    def hazards_(self) -> pd.DataFrame:
        return self._description.hazards

    @cached_property
    @requires_fit
    @single_threaded()
    def signatures_(self) -> pd.DataFrame:
        subtypes = self.assignments_["subtype"]
        found = find_signatures(self._layers, self._features, self._represents, subtypes, self.workers.threads)
        return found.table.astype(dict.fromkeys(["layer", "feature", "gene"], str))

    @cached_property
    @requires_fit
    @single_threaded()
    def mutations_(self) -> pd.DataFrame:
        matrices = {name: self._layers[name].matrix for name, kind in self._kinds.items() if holds_mutations(kind)}
        if not matrices:
            return pd.DataFrame(columns=mutation_tests.COLUMNS)
        subtypes = self.assignments_["subtype"]
        return mutation_tests.mutations_by_subtype(
            matrices, self._features, self._filters, self._quality, subtypes
        ).tests

    @cached_property
    @requires_fit
    @single_threaded()
    def _ranking(self) -> pd.DataFrame:
        vae = self.settings.subtypes.vae
        return ranking.rank_features(self._layers, self._trained_on, self._ensemble, vae, self.workers.threads)

    @property
    def contributions_(self) -> pd.DataFrame:
        leading = ranking.leading_features(self._ranking, ranking.LISTED, self._features)
        return leading.drop(columns="row")

    @cached_property
    @requires_fit
    def _pfi(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        from omistrat.subtypes.pfi_search import search_subtypes  # its classifiers are slow to import

        settings, seed, clinical = self.settings.subtypes.pfi, self.settings.seed, self._cohort.clinical
        candidates = ranking.leading_features(self._ranking, settings.candidates, self._features)
        subtypes = self.assignments_["subtype"]
        with single_threaded():
            scores, importances = search_subtypes(
                self._layers, candidates, subtypes, clinical, settings, seed, self.workers
            )
        return summarise_subtypes(scores, subtypes, clinical), mean_importances(importances)

    @property
    def pfi_(self) -> pd.DataFrame:
        return self._pfi[0]

    @property
    def pfi_features_(self) -> pd.DataFrame:
        return self._pfi[1]

    @cached_property
    @requires_fit
    @single_threaded()
    def ablation_(self) -> pd.DataFrame:
        settings, subtypes = self.settings.subtypes, self.assignments_["subtype"]
        graph, clinical, seed = self._graph[1], self._cohort.clinical, self.settings.seed
        return comparison.run_ablation(
            self._spaces, graph, subtypes, clinical, settings.vae, settings.method, seed, self.workers
        ).scores

    @cached_property
    @requires_fit
    @single_threaded()
    def batches_(self) -> pd.DataFrame:
        summaries = {name: layer.summary for name, layer in self._cohort.layers.items()}
        return review_batches(self._layers, self._features, summaries, self._cohort.clinical).batches

    @cached_property
    @requires_fit
    @single_threaded()
    def replication_(self) -> pd.DataFrame:
        if (study := self._cohort.study) is None:
            return pd.DataFrame(columns=replication.COLUMNS)
        return replication.replication_among_pooled(self._layers, self.assignments_["subtype"], study)

    @cached_property
    @requires_fit
    def study_hazards_(self) -> pd.DataFrame:
        return with_overall_hazard_ratios(
            hazards_by_study(self.assignments_["subtype"], self._cohort.clinical), ["subtype"]
        )

    def _findings(self) -> str:
        sizes = ", ".join(map(str, self.assignments_["subtype"].value_counts().sort_index()))
        return f"{self.k_} subtypes of {sizes} patients; {in_words(self._choice['groups'])}"
