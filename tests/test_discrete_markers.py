"""Discrete features need carriers, and their effects are against the unaltered state."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose

import omistrat as om
from benchmarks.calibration.flawed_cohorts import draw_clinical

PATIENTS = pd.Index([f"P{index:03d}" for index in range(240)])
SMALL = {"effort": "quick", "voting": {"trees": 20}, "progress": False}


def draw_calls(rng, gain_count, loss_count, feature_count=1):
    calls = np.r_[[1] * gain_count, [-1] * loss_count, [0] * (len(PATIENTS) - gain_count - loss_count)]
    return rng.permuted(np.tile(calls[:, None], feature_count), axis=0)


def fit_panel(layers, log_hazard):
    clinical = draw_clinical(np.random.default_rng(1), log_hazard).set_axis(PATIENTS)
    cohort = om.Cohort(layers, clinical)
    return om.PanelModel(**SMALL).fit(cohort), cohort, clinical


@pytest.mark.filterwarnings("ignore:::lifelines")
@pytest.mark.parametrize("diploid", [0, 2])
def test_gains_and_losses_are_counted_and_compared_apart(diploid, tmp_path):
    rng = np.random.default_rng(0)
    calls = pd.DataFrame(draw_calls(rng, 3, 3, 40), PATIENTS).add_prefix("rare")
    calls["both"], calls["lost"] = draw_calls(rng, 60, 20), draw_calls(rng, 2, 40)
    log_hazard = (calls["both"] - 1.2 * calls["lost"]).to_numpy()
    model, cohort, clinical = fit_panel({"cnv": om.Layer(calls + diploid, "cnv")}, log_hazard)
    panel = model.panel_.set_index("feature").sort_index()
    assert panel["effect"].to_dict() == {"both": "gain against unaltered", "lost": "loss against unaltered"}
    assert panel[["carriers", "gains", "losses"]].to_numpy().tolist() == [[60, 60, 20], [40, 2, 40]]
    assert np.isnan(panel["gain_hazard_ratio"]["lost"])
    for column, call in (("hazard_ratio", 1), ("loss_hazard_ratio", -1)):
        compared = clinical[["OS.time", "OS"]].assign(carrier=calls["both"] == call)[calls["both"] != -call]
        expected = CoxPHFitter().fit(compared, "OS.time", "OS").hazard_ratios_.item()
        assert panel[column]["both"] == pytest.approx(expected, rel=1e-3)

    om.Model(panel=model).save(tmp_path)
    new = cohort.layers["cnv"].usable_frame()[:3].assign(both=diploid, lost=np.array([0, -1, 1]) + diploid)
    risk = om.Model.load(tmp_path).predict({"cnv": new})["risk"].to_numpy()
    assert_allclose(risk[1:] - risk[0], [panel["coefficient"]["lost"], 0], atol=1e-5)
    assert model.equation_.set_index("feature")["upper"]["lost"] == diploid


def test_a_layer_of_rare_indicators_gives_no_marker(tmp_path):
    rng = np.random.default_rng(0)
    layers = {"flags": om.Layer(pd.DataFrame(2 * draw_calls(rng, 2, 0, 100), PATIENTS).add_prefix("F"), "other")}
    with pytest.raises(om.UserError, match="too few carriers"):
        fit_panel(layers, np.zeros(240))
    layers["rna"] = om.Layer(pd.DataFrame(rng.normal(8, 1, (240, 30)), PATIENTS).add_prefix("G"), "expression")
    model, cohort, _ = fit_panel(layers, np.zeros(240))
    om.Model(panel=model).save(tmp_path)
    assert set(model.votes_["layer"]) == {"rna"}
    assert om.Model.load(tmp_path).predict(cohort)["risk"].count() > 230


def test_a_patient_with_many_rare_lesions_is_on_the_training_scale():
    lesions = pd.DataFrame(draw_calls(np.random.default_rng(0), 10, 0, 8), PATIENTS).add_prefix("L")
    model = fit_panel({"cnv": om.Layer(lesions, "cnv")}, lesions.sum(axis=1).to_numpy())[0]
    complex_karyotype = pd.DataFrame(1, ["new"], lesions.columns)
    assert model.predict({"cnv": complex_karyotype})["risk_group"].item() == "high"
    with pytest.raises(om.UserError, match="another scale"):
        model.predict({"cnv": 3.5 * complex_karyotype})
