"""A cohort's saved model, and applying it to new patients."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from omistrat.data.cohort import Cohort
from omistrat.data.own_scale import MIN_TO_STANDARDISE
from omistrat.data.prediction.inputs import LayerInput
from omistrat.data.prediction.new_cohort import NewBatches, NewCohort, NewPatients
from omistrat.data.prediction.trained_layer import TrainedLayer
from omistrat.errors import UserError
from omistrat.model.format import damaged, load_tree, require_free, save_tree
from omistrat.model.migration import in_current_format
from omistrat.model.schema import first_problem
from omistrat.model.structure import from_tree, to_tree
from omistrat.panels.predictor import RiskPredictor
from omistrat.runtime.threads import single_threaded
from omistrat.subtypes import replication
from omistrat.subtypes.predictor import SubtypePredictor

if TYPE_CHECKING:
    from omistrat.panels.model import PanelModel
    from omistrat.subtypes.model import SubtypeModel

NO_RISKS = {"risk": np.nan, "risk_group": None}


class Prediction(pd.DataFrame):
    """The data frame that `Model.predict` returns, by patient.

    Attributes
    ----------
    calls
        The same table, as a plain frame.
    overlap
        For each layer and use: how many of the model's features were `found`, out of those `needed`.
        Their `coverage` is that share, in which a pooled feature counts by the training patients who had it.
    readings
        By layer, in words: how its values were read.
    is_standardised
        Whether the patients were z-scored by their own values. Absolute risks then assume training's case mix.
    replication
        Of 20 patients or more: whether each subtype `replicates` among them.

    Examples
    --------
    >>> list(om.Model(panel=panel).predict(cohort).overlap)
    ['layer', 'use', 'found', 'needed', 'coverage']
    """

    _metadata = ["overlap", "readings", "replication", "is_standardised"]

    @property
    def calls(self) -> pd.DataFrame:
        return pd.DataFrame(self)


class Model:
    """What new patients need of fitted models. It holds no IDs, but is patient-level data: share it as you would those.

    Parameters
    ----------
    subtypes, panel
        A fitted `SubtypeModel` and `PanelModel`. Either may be left out.

    Examples
    --------
    >>> om.Model(subtypes, panel).save("model")
    >>> om.Model.load("model")
    Model(layers: rna (expression, log); 3 subtypes; a panel of 5 markers; covariates: age, stage)
    """

    layers: dict[str, TrainedLayer]
    subtypes: SubtypePredictor | None
    risk: RiskPredictor | None

    def __init__(self, subtypes: SubtypeModel | None = None, panel: PanelModel | None = None) -> None:
        self.subtypes = subtypes.predictor_ if subtypes else None
        self.risk = panel.predictor_ if panel else None
        if not (subtypes or panel) or isinstance(self.subtypes, RiskPredictor):
            raise UserError("Give a SubtypeModel, a PanelModel or both, as in Model(subtypes=..., panel=...).")
        self.layers = {}
        for fitted in filter(None, (subtypes, panel)):
            for name, layer in fitted.trained_layers_.items():
                if not self.layers.setdefault(name, layer).is_read_like(layer):
                    raise UserError(f"The two models were fitted on different layers named '{name}'. Save them apart.")

    @classmethod
    def of(
        cls, layers: Mapping[str, TrainedLayer], subtypes: SubtypePredictor | None, risk: RiskPredictor | None
    ) -> Model:
        model = cls.__new__(cls)
        model.layers, model.subtypes, model.risk = dict(layers), subtypes, risk
        return model

    def save(self, folder: Path | str) -> None:
        """Writes `model.json` and `arrays.safetensors`. It replaces an earlier model, and no other file."""
        tree = {
            "layers": {name: to_tree(layer) for name, layer in self.layers.items()},
            "subtypes": self.subtypes and to_tree(self.subtypes),
            "risk": self.risk and to_tree(self.risk),
        }
        if problem := first_problem(tree):
            raise ValueError(f"This model could not be loaded again: {problem}")
        require_free(Path(folder))
        save_tree(tree, Path(folder))

    @classmethod
    def load(cls, folder: Path | str) -> Model:
        """From a folder that `save` or the workflow wrote, in any released format. A damaged model is refused."""
        tree = in_current_format(*load_tree(Path(folder)))
        if problem := first_problem(tree):
            raise damaged(Path(folder), problem)
        return cls.of(
            {name: from_tree(TrainedLayer, layer) for name, layer in tree["layers"].items()},
            tree["subtypes"] and from_tree(SubtypePredictor, tree["subtypes"]),
            tree["risk"] and from_tree(RiskPredictor, tree["risk"]),
        )

    @property
    def inputs(self) -> dict[str, LayerInput]:
        """The features expected of each layer. The subtypes' are the more."""
        return (self.risk.inputs if self.risk else {}) | (self.subtypes.inputs if self.subtypes else {})

    @single_threaded()
    def predict(
        self,
        layers: NewPatients,
        covariates: pd.DataFrame | None = None,
        days: Sequence[float] = (),
        standardise: bool = False,
        batches: pd.DataFrame | NewBatches | None = None,
    ) -> Prediction:
        """By patient: `subtype`, `confidence`, each model's risk, survival probabilities, `risk_group` and a `note`.

        A patient who is out of distribution gets no subtype, and no risk from the omics.

        Parameters
        ----------
        layers
            A `Cohort`, or a dict of some of the model's layers. Their values are read on the training layer's scale,
            unless a `Layer` states another. A bare frame holds log2 abundances or beta values.
        covariates
            By patient, coded as `Cohort.covariates` are. A `Cohort` brings its own.
        days
            Times at which to give the chance of no event.
        standardise
            Z-score within the new cohort, for another platform. Only then do patients affect each other. A model
            of pooled studies always does it.
        batches
            By patient, columns that training corrected for and whose levels are the very batches of training. A
            `Cohort` brings those of its `training_batches`.

        Examples
        --------
        >>> calls = om.Model(subtypes, panel).predict(cohort[cohort.patients[:3]], days=[365])
        >>> calls[["subtype", "risk", "survival_365d"]].shape
        (3, 3)
        """
        if self.risk and covariates is None and isinstance(layers, Cohort):
            covariates = self.risk.align_covariates(layers.covariates)
        if isinstance(batches, pd.DataFrame):
            batches = NewBatches(batches, batches)
        new = NewCohort(layers, self.layers, self.inputs, standardise, batches)
        prediction = Prediction(new.checked(self.calls(new, covariates, days)))
        prediction.overlap, prediction.readings = pd.DataFrame(new.overlap), new.readings
        prediction.is_standardised = new.standardised
        prediction.replication = pd.DataFrame(columns=replication.COLUMNS[1:])
        if self.subtypes and len(prediction) >= MIN_TO_STANDARDISE:
            prediction.replication = self.subtypes.replication(new, prediction["subtype"])
        return prediction

    def calls(self, new: NewCohort, covariates: pd.DataFrame | None, days: Sequence[float] = ()) -> pd.DataFrame:
        no_subtypes = pd.DataFrame({"subtype": pd.NA, "confidence": np.nan}, new.patients).astype({"subtype": "Int64"})
        calls = self.subtypes.predict(new) if self.subtypes else no_subtypes
        return calls.join(self.risk.predict(new, covariates, days)) if self.risk else calls.assign(**NO_RISKS)

    def __repr__(self) -> str:
        layers = ", ".join(f"{name} ({layer.kind}, {layer.scale})" for name, layer in self.layers.items())
        parts = [f"layers: {layers}"]
        if self.subtypes:
            parts.append(f"{self.subtypes.classifier.k} subtypes")
        if self.risk:
            parts.append(f"a panel of {len(self.risk.models.panel.columns)} markers")
            parts.append(f"covariates: {', '.join(self.risk.covariates) or 'none'}")
        return f"Model({'; '.join(parts)})"
