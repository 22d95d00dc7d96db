"""Several studies as one cohort."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.catalog.layer_names import CommonNames, common_names
from omistrat.data.clinical import Clinical
from omistrat.data.duplicates import Copies, find_copies
from omistrat.data.identifiers import STUDY_MARK
from omistrat.data.layer import Layer
from omistrat.data.layer_import import ReadLayer
from omistrat.data.own_scale import MIN_TO_STANDARDISE, OwnScale
from omistrat.data.pooled_clinical import pool_clinical
from omistrat.data.pooled_layer import pool_layer
from omistrat.data.quality import MIN_EVENTS, MIN_LAYER_PATIENTS
from omistrat.errors import UserError, in_file

TRAINING = "(training)"  # stands for a cohort that is one study; no study can have this name


class Study(Protocol):
    """A `Cohort`."""

    layers: dict[str, Layer]
    clinical: Clinical


def in_study(name: str) -> AbstractContextManager[None]:
    """Names the study in any error."""
    return in_file(f"study '{name}'")


def require_events(clinical: Clinical) -> None:
    if clinical.events < MIN_EVENTS:
        raise UserError(
            f"The studies have {clinical.events} events, and marker panels need {MIN_EVENTS}. Check each study's "
            "`clinical.event`, or find subtypes alone with `panels: {enabled: false}`."
        )
    clinical.require_estimable_model()


def require_scalable(name: str, clinical: Clinical) -> None:
    if (count := len(clinical.patients)) < MIN_TO_STANDARDISE:
        raise UserError(
            f"Study '{name}' has {count} patients, and scaling it by its own values needs {MIN_TO_STANDARDISE}. "
            "Leave it out, or join it to a study of the same platform."
        )


def own_scales(name: str, study: Study, wanted: Collection[str] | None = None) -> dict[str, OwnScale]:
    """Of a study's `wanted` layers, or all, other than mutations."""
    require_scalable(name, study.clinical)
    scales = {}
    for key, layer in study.layers.items():
        if (wanted is None or key in wanted) and not holds_mutations(layer.kind):
            genes, listed_out = (layer.feature_table.column(column) for column in ("gene", "listed_out"))
            scales[key] = scale = OwnScale.of(
                layer.kind, layer.matrix, pd.Index(genes), study.clinical.correct_for, (listed_out == "").to_numpy()
            )
            if scale.moments.empty or scale.patients < MIN_LAYER_PATIENTS:
                raise UserError(
                    f"Layer '{key}' of study '{name}' varies in under {MIN_LAYER_PATIENTS} patients, too few to scale "
                    "it by its own values. Take the layer out of that study."
                )
    return scales


def copy_reasons(pairs: pd.DataFrame, study: str) -> pd.Series:
    """By patient of one study, in words."""
    own = pairs[pairs["study"] == study]
    places = ("the training cohort" if name == TRAINING else f"study '{name}'" for name in own["same_as_study"])
    return pd.Series(
        [f"the same tumour as a patient of {place}" for place in places], pd.Index(own["patient"], str), str
    )


def qualified(study: str, patients: pd.Index) -> pd.Index:
    return (study + STUDY_MARK + patients.astype(str)).rename("patient")


@dataclass(frozen=True)
class Pooled:
    layers: dict[str, ReadLayer]
    clinical: Clinical
    names: CommonNames
    copies: Copies
    overview: pd.DataFrame
    """A row for each study and layer."""

    def samples_of(self, study: str, sheet: pd.DataFrame) -> pd.DataFrame:
        """A study's sample sheet, under the pool's names for its layers and patients."""
        patients = qualified(study, pd.Index(sheet["patient"]))
        return sheet.assign(layer=sheet["layer"].map(self._layer_names(study)), patient=patients)

    def patients_of(self, study: str, seen: pd.DataFrame) -> pd.DataFrame:
        """The same for its account of patients, in which copies no longer count as matched."""
        seen = seen.rename(columns={f"{own}_sample": f"{new}_sample" for own, new in self._layer_names(study).items()})
        copies = copy_reasons(self.copies.pairs, study)
        seen.loc[copies.index, "reason"], seen.loc[copies.index, "matched"] = copies, False
        return seen.set_axis(qualified(study, seen.index))

    def _layer_names(self, study: str) -> dict[str, str]:
        return {own[study]: layer for layer, own in self.names.own.items() if study in own}


class _Member(NamedTuple):
    """A study, with its layers under the pool's names."""

    layers: dict[str, Layer]
    scales: dict[str, OwnScale]


def pool_studies(
    studies: Mapping[str, Study],
    ids_name_study: bool,
    kinds: Mapping[str, str] | None = None,
    place: Callable[[str], Path | None] = lambda layer: None,
) -> Pooled:
    """Patients are ordered by study and ID. `kinds` are the layers to pool, and `place` is where to store each.

    Of two copies of a tumour, the earlier study keeps its own, unless only the other has follow-up.
    """
    names = common_names(
        {name: {key: layer.kind for key, layer in study.layers.items()} for name, study in studies.items()}
    )
    members, kinds = {}, kinds or names.kinds
    for name, study in studies.items():
        own = {layer: names.own[layer][name] for layer in kinds if name in names.own[layer]}
        scales = own_scales(name, study, own.values())
        members[name] = _Member(
            {layer: study.layers[key] for layer, key in own.items()},
            {layer: scales[key] for layer, key in own.items() if key in scales},
        )
    _require_shared_layers(members)
    copies = find_copies(
        {name: member.scales for name, member in members.items()},
        {name: study.clinical for name, study in studies.items()},
    )
    copies = copies._replace(pairs=_keeping_follow_up(copies.pairs, studies))
    kept, tables = {}, {}
    for name, study in sorted(studies.items()):
        patients = study.clinical.patients
        kept[name] = np.flatnonzero(~patients.isin(copies.pairs["patient"][copies.pairs["study"] == name]))
        table, patients = study.clinical.select(patients[kept[name]]), patients[kept[name]]
        ids = qualified(name, patients) if ids_name_study else patients
        tables[name] = Clinical(*(getattr(table, role.name).set_axis(ids) for role in fields(table)))
    clinical = pool_clinical({name: table for name, table in tables.items() if len(table.patients)})
    layers = {}
    for layer in kinds:
        having = {name: members[name] for name in kept if layer in members[name].layers}
        layers[layer] = pool_layer(
            layer,
            {name: member.layers[layer] for name, member in having.items()},
            {name: member.scales[layer] for name, member in having.items() if layer in member.scales},
            kept,
            clinical.patients,
            place(layer),
        )
    return Pooled(layers, clinical, names, copies, _overview(members, tables, layers, copies))


def _require_shared_layers(members: Mapping[str, _Member]) -> None:
    for name, member in members.items():
        if not any(member.layers.keys() & other.layers.keys() for key, other in members.items() if key != name):
            raise UserError(
                f"Study '{name}' shares no layer with the other studies. Give a layer that they share one name and "
                "`kind` in all of them, or leave the study out."
            )


def _keeping_follow_up(pairs: pd.DataFrame, studies: Mapping[str, Study]) -> pd.DataFrame:
    followed = {name: study.clinical.followed for name, study in studies.items()}
    ours, theirs = ["study", "patient"], ["same_as_study", "same_as_patient"]
    pairs = pairs.copy()
    for _, copies in pairs.groupby(theirs):
        first_study, first = copies[theirs].iloc[0]
        better = [row for row, (study, patient) in copies[ours].iterrows() if followed[study][patient]]
        if better and not followed[first_study][first]:
            pairs.loc[copies.index, theirs] = copies.loc[better[0], ours].to_numpy()
            pairs.loc[better[0], ours] = [first_study, first]
    return pairs


def _overview(
    members: Mapping[str, _Member], tables: Mapping[str, Clinical], pooled: Mapping[str, ReadLayer], copies: Copies
) -> pd.DataFrame:
    rows = []
    for name, table in tables.items():
        for key, layer in members[name].layers.items():
            scale = members[name].scales.get(key)
            features = len(scale.matchable) if scale else len(layer.features)
            rows.append(
                {"study": name, "layer": key, "patients": len(table.patients), "events": table.events}
                | {"copies": (copies.pairs["study"] == name).sum(), "copies_sought": name not in copies.unchecked}
                | {"features": features, "share_of_pool": features / pooled[key].matrix.feature_count}
                | {"scale": layer.scale, "covariates": ", ".join(table.covariates)}
            )
    return pd.DataFrame(rows)
