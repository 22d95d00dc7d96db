"""The panel as a formula that a spreadsheet can follow, with its cut-offs and baseline survival."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.features import FeatureTable, with_names
from omistrat.data.preprocessing import Preprocessing
from omistrat.panels.horizons import choose_horizons
from omistrat.panels.stages import FinalFit

MODELS = ("panel", "clinical+panel")
COVARIATE = "(clinical)"  # no layer can have this name
KNOTS = ["knot_1", "knot_2", "knot_3"]
COLUMNS = ["model", "layer", "feature", "lower", "upper", "centre", "scale", "coefficient", "if_missing", "level"]


def equation_table(final: FinalFit, features: Mapping[str, FeatureTable]) -> pd.DataFrame:
    """A model's risk is the sum of coefficient x (value clipped to lower..upper - centre) / scale."""
    panel = final.models.panel
    markers = with_names(final.candidates.loc[panel.columns], features)
    mean, sd = markers["mean"].astype(float), markers["sd"].astype(float)
    markers = markers.assign(scale=sd, if_missing=mean)
    markers["centre"] = mean + panel.center * sd
    covariates = pd.DataFrame(
        {"layer": COVARIATE, "feature": term["column"], "level": term["level"], "scale": term["sd"]}
        | {"centre": term["mean"], "if_missing": term["mean"]}
        | dict(zip(KNOTS, term.get("knots") or (), strict=False))
        for term in final.encoder.terms
        if not term["reference"]
    )
    parts = []
    for model in filter(final.models.fusions.__contains__, MODELS):
        fusion = final.models.fusions[model]
        parts.append(markers.assign(model=model, coefficient=panel.coef * fusion.score_weights))
        if len(fusion.covariate_weights):
            parts.append(covariates.assign(model=model, coefficient=fusion.covariate_weights))
    table = pd.concat(parts, ignore_index=True).reindex(columns=[*COLUMNS, *KNOTS, "gene"])
    return table.assign(**{name: table[name].astype(str).fillna("") for name in ("level", "gene")})


def batch_shift_table(
    final: FinalFit, features: Mapping[str, FeatureTable], preprocessing: Mapping[str, Preprocessing]
) -> pd.DataFrame:
    """Before the equation, a marker's value in a batch becomes centre + (value - centre - shift) / scale."""
    markers = with_names(final.candidates.loc[final.models.panel.columns], features)
    rows = [
        (layer, feature, effect.column, level, effect.centre[0], shift, scale)
        for layer, feature, row in markers[["layer", "feature", "row"]].to_numpy()
        for effect in preprocessing[layer].of_row(row).batches
        for level, shift, scale in zip(effect.levels, effect.shift[0], effect.scale[0], strict=True)
    ]
    return pd.DataFrame(rows, columns=["layer", "feature", "batch", "level", "centre", "shift", "scale"])


def baseline_table(final: FinalFit, clinical: Clinical, horizons: Sequence[float]) -> pd.DataFrame:
    """By model and horizon: the `baseline_survival` at risk 0, and the highest risks of the low and middle groups."""
    days, rows = choose_horizons(clinical.y(clinical.followed), horizons), []
    for model in filter(final.models.fusions.__contains__, MODELS):
        fusion = final.models.fusions[model]
        survivals = fusion.survival(np.zeros(1), days)[0]
        rows += [(model, *point, *fusion.cutoffs) for point in zip(days, survivals, strict=True)]
    return pd.DataFrame(rows, columns=["model", "horizon", "baseline_survival", "low_up_to", "middle_up_to"])
