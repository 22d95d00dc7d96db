"""What is said about a panel is true, and its formula is whole. Some tests repeat `benchmarks/calibration`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

import omistrat as om
from benchmarks.calibration import panels as trials
from benchmarks.calibration.survival_cohorts import WITHOUT_GAIN, Truth, draw
from omistrat.data.covariates import CovariateEncoder
from omistrat.panels import learners
from omistrat.report.panel_findings import may_have_competing_deaths, model_findings
from omistrat.survival.cox import CoxRegression
from omistrat.survival.splines import spline_term
from support import survival_data

SMALL = {"effort": "quick", "folds": 3, "repeats": 1, "voting": {"trees": 20}, "progress": False}


def simulated(n=300, effects=(0.9, -0.9)):
    """Age acts through its square. `twin` is a near copy of the marker G1."""
    rng, patients = np.random.default_rng(1), pd.Index([f"P{number:03d}" for number in range(n)])
    X = rng.normal(size=(n, 60))
    age, arm = rng.normal(size=n), rng.choice(["A", "B"], n)
    log_hazard = X[:, 1 : 1 + len(effects)] @ effects + 0.7 * age**2 + 0.5 * (arm == "B")
    death, lost = rng.exponential(2000 / np.exp(log_hazard)), rng.uniform(500, 4000, n)
    values = pd.DataFrame(8 + X, patients).add_prefix("G").assign(twin=8 + X[:, 1] + rng.normal(0, 0.4, n))
    clinical = pd.DataFrame({"OS.time": np.ceil(np.minimum(death, lost)), "OS": 1 * (death < lost)}, patients)
    clinical = clinical.assign(age=60 + 10 * age, arm=arm, oracle=log_hazard, dice=rng.random(n))
    return values, clinical


def cohort_of(values, clinical, covariates=("age", "arm"), **keys):
    return om.Cohort({"rna": om.Layer(values, "expression", "log")}, clinical, covariates=covariates, **keys)


@pytest.fixture(scope="module")
def fitted():
    values, clinical = simulated()
    return om.PanelModel(**SMALL, horizons=[365, 1000]).fit(cohort_of(values[:200], clinical[:200])), values, clinical


def by_hand(equation, patients):
    """As the report tells a reader to."""
    risk = 0
    for term in equation.itertuples():
        given = patients[term.feature]
        if term.level:
            value = (given == term.level).astype(float)
        elif pd.notna(term.knot_1):
            a, b, c = term.knot_1, term.knot_2, term.knot_3
            cube = {knot: (given - knot).clip(0) ** 3 for knot in (a, b, c)}
            value = cube[a] - cube[b] * (c - a) / (c - b) + cube[c] * (b - a) / (c - b)
        else:
            value = given.clip(term.lower, term.upper)
        risk += term.coefficient * (value.where(given.notna(), term.if_missing) - term.centre) / term.scale
    return risk


def test_the_formula_gives_predict_s_risk_survival_and_group(fitted, tmp_path):
    panel, values, clinical = fitted
    values, clinical = values[200:].copy(), clinical[200:].copy()
    values.loc["P200", "G2"], values.loc["P201", "G2"] = 17, np.nan
    clinical.loc["P202", "age"], clinical.loc["P203", "arm"] = np.nan, np.nan
    om.Model(panel=panel).save(tmp_path / "model")
    calls = om.Model.load(tmp_path / "model").predict(cohort_of(values, clinical), days=[1000])
    assert panel.equation_["knot_1"].notna().any()
    for model, suffix in (("panel", ""), ("clinical+panel", "_clinical+panel")):
        risk = by_hand(panel.equation_[panel.equation_["model"] == model], values.join(clinical))
        baseline = panel.baseline_.set_index(["model", "horizon"]).loc[model, 1000]
        assert_allclose(risk, calls[f"risk{suffix}"], atol=1e-5)
        assert_allclose(baseline["baseline_survival"] ** np.exp(risk), calls[f"survival_1000d{suffix}"], atol=1e-5)
        groups = pd.cut(risk, [-np.inf, *baseline[["low_up_to", "middle_up_to"]], np.inf], labels=False)
        assert calls[f"risk_group{suffix}"].tolist() == [["low", "middle", "high"][group] for group in groups]
        assert groups.value_counts().between(20, 47).all()


def test_cut_offs_do_not_move_with_the_new_patients(fitted):
    panel, values, _ = fitted
    calls = panel.predict({"rna": values[200:]})
    worst = calls.index[calls["risk_group"] == "high"][:6]
    assert panel.predict({"rna": values.loc[worst]})["risk_group"].tolist() == ["high"] * 6


def test_a_marker_s_near_copy_is_its_stand_in(fitted):
    markers = fitted[0].panel_.set_index("feature")
    (chosen,) = {"G1", "twin"} & set(markers.index)
    assert markers["stand_ins"][chosen].startswith(f"rna {'twin' if chosen == 'G1' else 'G1'} (0.9")
    assert markers["stand_ins"]["G2"] == ""


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=3, unique=True).map(sorted))
def test_a_spline_term_is_the_natural_spline_through_its_knots(knots):
    between = np.linspace(knots[0], knots[2], 20)
    natural = CubicSpline(knots, spline_term(np.array(knots, float), knots), bc_type="natural")
    assert_allclose(spline_term(between, knots), natural(between), atol=1e-6)
    assert np.diff(spline_term(knots[2] + np.arange(4.0), knots), 2) == pytest.approx([0, 0], abs=1e-6)


def test_only_a_bent_covariate_gets_a_spline():
    X, y = survival_data(400, 2, [0.7, 0.7])
    covariates = pd.DataFrame({"straight": X[:, 0], "bent": np.exp(X[:, 1])})
    terms = CovariateEncoder.fit(covariates).with_curves(covariates, y).terms
    assert {term["column"] for term in terms if "knots" in term} == {"bent"}


@pytest.mark.parametrize("kind", WITHOUT_GAIN)
def test_omics_that_tell_nothing_new_do_not_add(kind):
    table = trials.claims_and_truth((kind, 300, False), 200)
    assert not table["adds"].any()
    if kind != "noise":
        assert table.set_index("model")["c_index"]["clinical"] > 0.65


def test_filling_in_a_missing_stage_is_called_that():
    (cohort,) = draw(Truth(echo="stage", missing_stage=0.6), [900], np.random.default_rng(0))
    result = om.evaluate(om.PanelModel(**SMALL), cohort)
    headline = model_findings(result.performance, result.within_batches, "panel", ["age", "stage"])[1].headline
    assert headline == "The panel helps, but may only fill in for missing values of age and stage."


def test_intervals_cover_what_new_patients_show_and_few_events_say_how_many_are_needed():
    few, many = (
        trials.claims_and_truth(("spread signal", events, True), 200).set_index("model") for events in (40, 300)
    )
    both = pd.concat([few, many])
    assert both["true_c_index"].between(both["ci_low"], both["ci_high"]).mean() >= 0.9
    assert many["adds"].tolist() == [False, False, True, False, True] and many["events_needed"].isna().all()
    assert not few["adds"].any() and few["events_needed"]["clinical+panel"] > 40


def test_a_marker_that_hardly_varies_is_found_among_many():
    values, clinical = simulated(effects=[0, 0, 1])
    loud = pd.DataFrame(np.random.default_rng(2).normal(8, 2, (300, 2500)), values.index).add_prefix("L")
    panel = om.PanelModel(**SMALL).fit(cohort_of(values.join(loud), clinical)).panel_
    assert panel["feature"][0] == "G3" and len(panel) < 30


def test_the_ridge_score_is_the_same_by_either_solver_and_near_the_full_fit():
    X, y = survival_data(80, 200, [1, 1])
    X, rows = (X - X.mean(axis=0)).astype(np.float32), np.arange(80)
    direct, iterative = (learners._ridge_dual(X, kernel, rows, y, np.zeros(80)) for kernel in (X @ X.T / 200, None))
    assert_allclose(direct, iterative, atol=2e-3)
    full = CoxRegression(200 / 0.3).fit(X, y).coef_
    assert np.corrcoef(direct @ X, full)[0, 1] > 0.99 and np.std(direct @ X / 200) == pytest.approx(
        full.std(), rel=0.15
    )


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder, (values, clinical) = tmp_path_factory.mktemp("signatures"), simulated()
    files = {
        "half": "feature\tweight\ng1\t2\nabsent\t1\n",
        "unweighted": "Feature\nG1\nG2\n",
        "elsewhere": "feature,weight\nX,1\nY,2\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    clinical.loc[clinical.index[:40], "dice"] = np.nan
    cohort = cohort_of(values, clinical, scores=["oracle", "dice"], subgroups=["arm", "age"])
    model = om.PanelModel(**SMALL, compare={name: str(folder / name) for name in files}, horizons=[500, 90_000])
    return om.evaluate(model, cohort), values, clinical


def test_comparators_are_scored_on_the_same_patients_and_folds(compared):
    result, values, clinical = compared
    table, folds = result.comparison.set_index("comparator"), result.folds.set_index("patient")["repeat_1"]
    for name, score in (("half", values["G1"]), ("dice", clinical["dice"])):
        parts = clinical.assign(score=score).dropna(subset="score").groupby(folds)
        expected = np.mean([concordance_index(part["OS.time"], -part["score"], part["OS"]) for _, part in parts])
        assert table["c_index"][name] == pytest.approx(expected, abs=1e-6)
    assert table.loc["half", ["found", "listed"]].tolist() == [1, 2] and table["patients"]["dice"] == 260
    assert table["adds"][["half", "dice", "unweighted", "oracle"]].tolist() == [True, True, False, False]
    assert table["ci_low"]["random panels"] > 0 > table["ci_high"]["oracle"]
    assert table["note"]["elsewhere"] == "none of its features is in the cohort"


def test_horizons_are_the_user_s_as_far_as_follow_up_goes(compared):
    result = compared[0]
    assert set(result.calibration["time"]) == set(result.decision_curves["horizon"]) == {500}
    at_horizons = result.auc[result.auc["is_horizon"]].groupby("time")["auc"].min()
    assert at_horizons[500] > 0.6 and np.isnan(at_horizons[90_000])
    assert_allclose(result.calibration["predicted"], result.calibration["observed"], atol=0.15)
    benefit = result.decision_curves.query("threshold == 0.4").set_index("model")["net_benefit"]
    assert benefit["clinical+panel"] > benefit["clinical"] > benefit["treat all"]


def test_the_overlap_is_that_of_the_folds_panels(compared):
    overlap = compared[0].overlap.set_index("outcomes")
    panels = [set(panel["feature"]) for _, panel in compared[0].fold_panels.groupby("fold")]
    expected = np.mean([len(panels[n] & panels[n - 1]) / len(panels[n] | panels[n - 1]) for n in range(3)])
    assert overlap["jaccard"]["true"] == pytest.approx(expected) and overlap["pairs"].tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore:::lifelines")
def test_an_effect_in_one_subgroup_alone_is_an_interaction():
    values, clinical = simulated(effects=[1.5])
    values.loc[clinical["arm"] == "B"] = values[clinical["arm"] == "B"].to_numpy()[::-1]
    result = om.evaluate(om.PanelModel(**SMALL), cohort_of(values, clinical, subgroups=["arm", "dice"]))
    table, risks = (
        result.subgroups.set_index("level"),
        result.predictions.query("model == 'panel'").set_index("patient"),
    )
    assert table["interaction_p"]["A"] < 0.001 < 0.05 < table["interaction_p"].iloc[-1]
    assert table["ci_low"]["A"] > 0.5 > table["ci_low"]["B"]
    risk = risks["risk"] / risks.groupby("fold")["risk"].transform("std")
    in_a = clinical[["OS.time", "OS"]].assign(risk=risk / risk.std())[clinical["arm"] == "A"]
    assert table["hazard_ratio"]["A"] == pytest.approx(
        CoxPHFitter().fit(in_a, "OS.time", "OS").hazard_ratios_.item(), 1e-3
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene\tweight\nG1\t1\n", "needs the heading `feature`"),
        ("feature\tcoefficient\nG1\t1\n", "head it `weight`"),
        ("feature\tweight\nG1\t1\nG2\t\n", "line 3 has an empty cell"),
        ("feature\tweight\nG1\t1\nG2\thigh\n", "line 3"),
        ("feature\tlayer\nG1\tRNAs\n", "no layer 'RNAs'"),
    ],
)
def test_a_faulty_signature_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "signature.tsv").write_text(text)
    with pytest.raises(om.UserError, match=message):
        om.evaluate(om.PanelModel(compare={"mine": str(tmp_path / "signature.tsv")}), cohort_of(*simulated(60)))


@pytest.mark.parametrize(("scores", "message"), [(["arm"], "must hold numbers"), (["OS.time"], "is the outcome")])
def test_a_score_is_a_number_and_no_outcome(scores, message):
    with pytest.raises(om.UserError, match=message):
        cohort_of(*simulated(60), scores=scores)


def test_only_overall_survival_is_free_of_competing_deaths():
    events = ["OS", "OS_STATUS", "vital_status", "DSS", "relapse", "diagnosis"]
    assert list(map(may_have_competing_deaths, events)) == [False] * 3 + [True] * 3
