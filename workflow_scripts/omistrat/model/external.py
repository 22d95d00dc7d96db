"""A model in studies that played no part in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.catalog.layer_names import names_in
from omistrat.data.cohort import Cohort, require_single_studies
from omistrat.data.covariate_alignment import match_covariate_names
from omistrat.data.duplicate_samples import link_duplicates
from omistrat.data.duplicates import COLUMNS as COPY_COLUMNS
from omistrat.data.duplicates import find_copies
from omistrat.data.layer import Layer
from omistrat.data.own_scale import OwnScale
from omistrat.data.pooling import TRAINING, copy_reasons, in_study, own_scales
from omistrat.data.prediction.inputs import NewLayer
from omistrat.data.prediction.new_cohort import NewCohort
from omistrat.data.tables import stack_tables
from omistrat.errors import UserError, examples
from omistrat.model.external_rivals import Rivals
from omistrat.model.model import Model
from omistrat.model.study_scale import Standardise, decide_scale
from omistrat.model.validation import can_be_scored, risks_by_model, score_calls, subtype_curves
from omistrat.panels import by_study
from omistrat.panels.claims import GAIN
from omistrat.runtime.threads import single_threaded
from omistrat.subtypes import replication
from omistrat.subtypes.prognosis import SUBTYPE_HAZARDS, against_the_rest
from omistrat.survival.across_studies import VALIDATION, with_overall_hazard_ratios


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What `validate` returns. Each frame has a column `study`, and is as its result file.

    Attributes
    ----------
    studies
        The C-index of each model and comparator, as in `panels/studies.tsv`.
    replication
        Whether each subtype `replicates`.
    predictions
        Each patient's subtype and risks; or in the `note`, why there are none.
    coverage
        How many of the model's features each study measures.
    overview, duplicates
        Each study's patients, whether it was `standardised`, and how many are `out_of_distribution`; and those who
        were left out because their tumour is in an earlier study.
    risk_groups, calibration, decision_curves
        Only of the studies that were not standardised.
    performance, within_batches, auc, subtype_curves, study_hazards, marker_studies
        The other tables.

    Examples
    --------
    >>> first, second = cohort[cohort.patients[:70]], cohort[cohort.patients[70:]]
    >>> result = om.validate(om.Model(panel=om.PanelModel(effort="quick").fit(first)), {"second": second})
    >>> result.studies.query("model == 'panel'")["study"].tolist()
    ['second', 'all']
    """

    studies: pd.DataFrame
    replication: pd.DataFrame
    predictions: pd.DataFrame
    coverage: pd.DataFrame
    overview: pd.DataFrame
    duplicates: pd.DataFrame
    performance: pd.DataFrame
    within_batches: pd.DataFrame
    risk_groups: pd.DataFrame
    auc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curves: pd.DataFrame
    subtype_curves: pd.DataFrame
    study_hazards: pd.DataFrame
    marker_studies: pd.DataFrame

    def __repr__(self) -> str:
        table = self.studies[["study", "model", "patients", "events", *by_study.C_INDEX]]
        lines = [f"Validation in {examples(self.overview['study'], 10)}"]
        lines += [table.to_string(index=False, float_format="%.3f", na_rep="")] if len(table) else []
        for study, rows in self.replication.groupby("study", sort=False):
            lines.append(f"{study}: {rows['replicates'].sum()} of {len(rows)} subtypes replicate")
        return "\n".join(lines)


_EMPTY = {
    "studies": by_study.COLUMNS,
    "replication": replication.COLUMNS,
    "duplicates": COPY_COLUMNS,
    "study_hazards": SUBTYPE_HAZARDS,
    "marker_studies": by_study.MARKER_COLUMNS,
}


@single_threaded()
def validate(
    model: Model,
    studies: Mapping[str, Cohort],
    training: Cohort | None = None,
    *,
    compare: Mapping[str, str | Path] | None = None,
    horizons: Sequence[float] = (),
    seed: int = 1,
    standardise: Standardise | None = None,
) -> Validation:
    """Tests a model in other studies, as the config's `validation` does.

    Parameters
    ----------
    model
        It stays as it is.
    studies
        By a name of your choice.
    training
        The cohort that the model was fitted on. With it, a tumour that it shares with a study is left out there, and
        the panel is compared with random ones.
    compare
        Files of published signatures by name, as in `panels.compare`. Those without weights need `training`.
    horizons
        Days, for calibration and decision curves.
    standardise
        Whether to z-score each study by its own values, after which only discrimination is reported. "auto" does so
        where a study is out of distribution. None takes each study's setting in its config, or else "auto".

    Examples
    --------
    >>> om.validate(om.Model(subtypes), {"again": cohort}).replication["replicates"].tolist()
    [True, True, True]
    """
    if not isinstance(model, Model) or not isinstance(studies, Mapping) or not studies:
        raise UserError("Give a Model and its studies, as in validate(Model(subtypes, panel), {'second': cohort}).")
    if standardise not in (None, True, False, "auto"):
        raise UserError(f'`standardise` must be True, False or "auto", not {standardise!r}.')
    require_single_studies(studies)
    settings = {name: study.standardise if standardise is None else standardise for name, study in studies.items()}
    kinds = {name: layer.kind for name, layer in model.layers.items()}
    studies = {name: _under_names_of(kinds, name, study) for name, study in studies.items()}
    scales = {name: own_scales(name, study) for name, study in studies.items()}
    earlier = _training_scales(training) if training else {}
    records = {name: study.clinical for name, study in studies.items()}
    records |= dict.fromkeys(earlier, training.clinical) if training else {}
    copies = find_copies(earlier | scales, records, settled=frozenset(earlier))
    rivals, parts = Rivals(model, training, compare or {}, seed), []
    for name, study in studies.items():
        reasons = copy_reasons(copies.pairs, name)
        with in_study(name):
            found = _in_study(model, study, scales[name], settings[name], reasons, rivals, horizons, seed)
        found["overview"]["copies_sought"] = bool(training) and name not in copies.unchecked
        parts.append({key: table.assign(study=name) for key, table in found.items()})
    tables = {
        table.name: _led_by_study(stack_tables(part[table.name] for part in parts if table.name in part), table.name)
        for table in fields(Validation)
    }
    return Validation(
        **tables
        | {
            "duplicates": copies.pairs.reset_index(drop=True),
            "studies": by_study.with_summary_of_studies(tables["studies"]),
            "study_hazards": with_overall_hazard_ratios(tables["study_hazards"], ["subtype"]),
            "marker_studies": with_overall_hazard_ratios(tables["marker_studies"], by_study.MARKER_KEYS),
        }
    )


def _led_by_study(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table.reindex(columns=_EMPTY.get(name) or list(dict.fromkeys(["study", *table])))


def _under_names_of(kinds: Mapping[str, str], name: str, study: Cohort) -> Cohort:
    """With only the layers that the model has."""
    names = names_in(kinds, {key: layer.kind for key, layer in study.layers.items()})
    if not names:
        raise UserError(f"Study '{name}' has none of the model's layers: {examples(kinds, 10)}. Name its own alike.")
    renamed = Cohort.of({known: study.layers[own] for own, known in names.items()}, study.clinical, 1)
    renamed.left_out = study.left_out
    return renamed


def _training_scales(training: Cohort) -> dict[str, dict[str, OwnScale]]:
    """By study. Their batches are of no account to a comparison of samples."""
    study = pd.Series(TRAINING, training.patients) if training.study is None else training.study
    scales = {}
    for name, patients in study.groupby(study):
        positions = np.flatnonzero(study == name)
        layers = {
            key: layer.select(positions) for key, layer in training.layers.items() if not holds_mutations(layer.kind)
        }
        scales[name] = {
            key: OwnScale.of(
                layer.kind,
                layer.matrix,
                pd.Index(layer.feature_table.column("gene")),
                pd.DataFrame(index=patients.index),
            )
            for key, layer in layers.items()
        }
    return scales


def _in_study(
    model: Model,
    study: Cohort,
    scales: Mapping[str, OwnScale],
    standardise: Standardise,
    copies: pd.Series,
    rivals: Rivals,
    horizons: Sequence[float],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """By the names of `Validation`. Those that the study cannot give are left out."""
    kept = np.flatnonzero(~study.patients.isin(copies.index))
    clinical = link_duplicates(study.clinical, study.find_duplicate_samples()).select(study.patients[kept])
    overview = {
        "patients": len(kept),
        "events": clinical.events,
        "copies": len(copies),
        "left_out": len(study.left_out),
        "covariates": "",
        "standardised": False,
        "scale_reason": "",
        "out_of_distribution": np.nan,
    }
    absent = pd.concat([copies, study.left_out]).rename_axis("patient").to_frame("note")
    tables = {"overview": pd.DataFrame([overview]), "predictions": absent.reset_index()}
    if not len(kept):
        return tables
    measured = {name: layer.select(kept) for name, layer in study.layers.items()}
    decision = decide_scale(model, measured, clinical, standardise)
    layers: dict[str, Layer | NewLayer] = dict(measured)
    for name, scale in scales.items():
        whole = NewLayer.on_own_scale(scale)
        layers[name] = replace(whole, matrix=whole.matrix.select(kept))
    z_scored = NewCohort(layers, model.layers, model.inputs, standardise=True, scores_everyone=True)
    new = decision.on_training_scale or z_scored
    covariates = None
    if model.risk:
        covariates = model.risk.align_covariates(clinical.covariates_with_substages, allow_absent=True)
        overview["covariates"] = ", ".join(match_covariate_names(model.risk.covariates, clinical.covariates, True))
    overview |= {"standardised": new.standardised, "scale_reason": decision.reason}
    tables["overview"] = pd.DataFrame([overview | {"out_of_distribution": decision.out_of_distribution_count}])
    calls = new.with_notes(model.calls(new, covariates))
    if new.standardised:  # the cut-offs hold on the training scale alone
        calls = calls.assign(**dict.fromkeys(calls.filter(like="risk_group"), pd.Series(None, calls.index, "str")))
    tables["predictions"] = pd.concat([calls, absent]).sort_index().reset_index()
    tables["coverage"] = pd.DataFrame(new.overlap)
    followed = clinical.followed.to_numpy()
    if model.subtypes:
        # The test compares patterns of z-scores, whatever scale the patients are scored on.
        z_scored_subtypes = (calls if new is z_scored else model.subtypes.predict(z_scored))["subtype"]
        tables["replication"] = model.subtypes.replication(z_scored, z_scored_subtypes)
        tables["subtype_curves"] = subtype_curves(calls, clinical)
        ratios = against_the_rest(calls["subtype"][followed], clinical.y(followed), model.subtypes.classifier.k)
        tables["study_hazards"] = ratios.assign(role=VALIDATION)
    if model.risk and can_be_scored(calls, clinical):
        scores = score_calls(calls, clinical, model.risk, covariates, horizons, new.standardised, seed)
        tables |= {name: table for name, table in scores._asdict().items() if name in Validation.__annotations__}
        risks = {name: risk.to_numpy(float)[followed] for name, risk in risks_by_model(calls).items()}
        others = {name: risk[..., followed] for name, risk in rivals.scores(new, layers, clinical).items()}
        concordance = by_study.concordance_in_study(risks, others, clinical.y(followed), seed, clinical.scores.columns)
        gains = scores.performance.set_index("model")[GAIN].reindex(concordance["model"]).reset_index(drop=True)
        tables["studies"] = concordance.assign(**gains, role=VALIDATION)  # one interval for one gain
        markers, values = model.risk.markers(new)
        hazards = by_study.markers_in_study(markers, values[:, followed], clinical.y(followed))
        tables["marker_studies"] = hazards.assign(role=VALIDATION)
    return tables
