"""Mutations as a kind of layer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from pandas.testing import assert_frame_equal
from scipy import optimize, special

import omistrat as om
from downloads import CALLS, maf
from made_up import IDS
from omistrat.commands import predict
from omistrat.config.loading import load_config
from omistrat.data.mutations import other_burden
from omistrat.errors import UserError
from omistrat.subtypes.mutation_tests import firth_test
from omistrat.survival.cox import CoxRegression, score_tests
from support import fitted_preprocessing, read_real, survival_data

BURDEN = "mutation burden"


def hypermutated_cohort(seed, n=400, passengers=600):
    """A quarter are hypermutated and live longer. DRIVER shortens life in any tumour."""
    rng = np.random.default_rng(seed)
    hyper, driver = rng.random(n) < 0.25, rng.random(n) < 0.2
    rates = np.where(hyper, 0.15, 0.01) * rng.lognormal(0, 0.4, n)
    lengths = rng.lognormal(0, 0.7, passengers)
    calls = pd.DataFrame(rng.random((n, passengers)) < -np.expm1(-np.outer(rates, lengths))).add_prefix("P")
    death, lost = rng.exponential(1000 * np.exp(1.2 * hyper - driver)), rng.exponential(2500, n)
    ids = pd.Index([f"T{number:03d}" for number in range(n)])
    clinical = pd.DataFrame({"OS.time": np.ceil(np.minimum(death, lost)), "OS": death < lost, "hyper": hyper}, ids)
    calls = calls.assign(DRIVER=driver).set_axis(ids)
    return om.Cohort({"snv": om.Layer(calls, "mutation")}, clinical), calls, hyper


@pytest.mark.parametrize(
    "table",
    [
        maf(CALLS),
        maf(CALLS).query("Variant_Classification != 'Silent'").iloc[:, [1, 0]].set_axis(["sample", "gene"], axis=1),
        maf(CALLS)
        .set_axis(["gene", "sample", "chrom", "start", "effect"], axis=1)
        .replace(
            {
                "Missense_Mutation": "splice_region_variant;stop_gained",
                "Silent": "splice_region_variant;synonymous_variant",
            }
        ),
        pd.concat(
            [maf(CALLS).assign(Mutation_Status="Somatic"), maf(1 - CALLS).assign(Mutation_Status="Germline")]
        ).reset_index(drop=True),
        CALLS.T.rename_axis("patient") * 2,
        CALLS[::-1].replace({0: "WT", 1: "MUT"}),
        CALLS == 1,
    ],
)
def test_any_shape_of_calls_equals_the_matrix(study, table):
    expected = study.layer(CALLS, kind="mutation")
    np.testing.assert_allclose(expected.loc[BURDEN], np.log2(1 + CALLS.sum()), 1e-6)
    with_calls = IDS[CALLS.any()]
    found = study.write("calls.txt", table).layer(path="calls.txt", kind="mutation")
    assert_frame_equal(found[with_calls], expected[with_calls])


def test_a_patient_without_a_call_is_unknown_unless_listed(study):
    study.write("calls.maf", maf(CALLS.drop(columns="P000"))).write("list.txt", "\n".join(IDS))
    layer = study.layer(path="calls.maf", kind="mutation")
    assert "P000" not in layer and "no list says who was sequenced" in str(layer.attrs["remarks"])
    assert (study.layer(path="calls.maf", kind="mutation", sequenced="list.txt")["P000"] == 0).all()
    study.write("calls.maf", f"#sequenced_samples: {' '.join(IDS)}\n", maf(CALLS.drop(columns="P000")))
    assert (study.layer(path="calls.maf", kind="mutation")["P000"] == 0).all()


def test_fractions_are_no_calls(study):
    with pytest.raises(UserError, match=r"is 0\.3 in patient.*kind: other"):
        study.layer(CALLS * 0.3, kind="mutation")


def test_one_line_adds_them_to_a_tcga_cohort():
    layers = (
        load_config({"cohorts": {"a": {"tcga": "OV", "layers": {"snv": {"kind": "mutation"}}}}}).cohorts["a"].layers
    )
    assert layers["snv"].xena.dataset == "TCGA-OV.somaticmutation_wxs.tsv" and "expression" in layers


def test_carriers_are_counted_in_the_training_patients_and_never_clipped():
    calls = CALLS.T.astype(float).assign(RARE=(np.arange(120) < 5) * 1.0, HELD_OUT=(np.arange(120) >= 98) * 1.0)
    layer, training = om.Layer(calls, "mutation"), np.arange(120) < 100
    fitted = fitted_preprocessing(layer, om.SubtypeModel().settings.filters.mutation, training)
    kept, scores = layer.features[fitted.rows], fitted.transform(layer.matrix.take(fitted.rows))
    assert "RARE" in kept and "HELD_OUT" not in kept
    np.testing.assert_allclose(np.ptp(scores[kept != BURDEN], axis=1), np.ptp(scores[0]), 1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_hypermutation_is_one_marker_and_effects_are_against_wild_type(seed):
    cohort, calls, _ = hypermutated_cohort(seed)
    model = om.PanelModel(effort="quick").fit(cohort)
    panel = model.panel_.set_index("feature")
    assert set(panel.index[:2]) == {"DRIVER", BURDEN} and panel["passed"].sum() <= 4
    assert panel.loc[["DRIVER", BURDEN], "effect"].tolist() == ["mutated against wild type", "per SD"]
    alone = CoxRegression().fit(calls[["DRIVER"]].to_numpy(float), cohort.clinical.y()).summary()["hazard_ratio"][0]
    assert panel.loc["DRIVER", "hazard_ratio"] == pytest.approx(alone, 1e-4)

    # Two patients with the same burden, who differ in the driver alone.
    spare = calls.columns.difference(panel.index)[0]
    pair = pd.DataFrame(0, ["a", "b"], calls.columns).assign(**{"DRIVER": [1, 0], spare: [0, 1]})
    risks = model.predict({"snv": pair})["risk"]
    assert risks["a"] - risks["b"] == pytest.approx(panel.loc["DRIVER", "coefficient"], 1e-3)


def test_a_new_maf_s_patient_gets_the_same_result_alone(study):
    study.write("calls.maf", maf(CALLS)).write("one.maf", maf(CALLS[["P001"]]))
    study.check({"path": "calls.maf", "kind": "mutation"})
    cohort = om.Cohort.from_config(study.folder / "config.yaml")
    model = om.Model(om.SubtypeModel(effort="quick").fit(cohort), om.PanelModel(effort="quick").fit(cohort))
    model.save(study.folder / "model")
    out = study.folder / "one.tsv"
    predict.main(study.folder / "model", [("x", str(study.folder / "one.maf"))], [], [], None, None, out, [], False)
    alone, together = pd.read_csv(out, sep="\t").iloc[0], model.predict(cohort).calls.loc["P001"]
    assert (alone["subtype"], alone["risk"]) == (together["subtype"], pytest.approx(together["risk"], abs=1e-5))


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4).filter(lambda cells: min(sum(cells[:2]), sum(cells[2:]))))
def test_without_a_covariate_firth_adds_a_half_to_each_cell(cells):
    mutated, inside = np.repeat([1.0, 0, 1, 0], cells)[None], np.repeat([True, True, False, False], cells)
    log_odds, _ = firth_test(mutated, mutated >= 0, inside, np.zeros_like(mutated))
    a, b, c, d = np.add(cells, 0.5)
    assert log_odds[0] == pytest.approx(np.log(a * d / (b * c)), abs=1e-4)


def test_firth_s_statistic_equals_that_of_a_general_optimiser():
    rng = np.random.default_rng(0)
    covariate, inside = rng.normal(size=80), np.arange(80) < 20
    y, design = (
        ((rng.random(80) < special.expit(covariate)) & ~inside) * 1.0,
        np.column_stack([np.ones(80), covariate, inside]),
    )

    def loss(beta):
        chance = special.expit(design @ np.append(beta, 0)[:3])
        penalty = np.linalg.slogdet(design.T * (chance * (1 - chance)) @ design)[1] / 2
        return -np.log(np.where(y, chance, 1 - chance)).sum() - penalty

    full, without = (optimize.minimize(loss, np.zeros(size)) for size in (3, 2))
    log_odds, chi2 = firth_test(y[None], y[None] >= 0, inside, covariate[None])
    np.testing.assert_allclose([log_odds[0], chi2[0]], [full.x[2], 2 * (without.fun - full.fun)], 1e-3)


def test_passengers_do_not_stand_out_in_a_hypermutated_subtype():
    cohort, calls, hyper = hypermutated_cohort(2)
    values, burden = calls.loc[:, calls.sum() >= 8].to_numpy(float).T[:-1], cohort.layers["snv"].to_frame()[BURDEN]
    adjusted, plain = (
        firth_test(values, values >= 0, hyper, other_burden(values, burden.to_numpy()) * use)[1] for use in (1, 0)
    )
    assert (adjusted > 3.84).mean() < 0.09 and (plain > 3.84).mean() > 0.9


@pytest.mark.filterwarnings("ignore:::lifelines")
def test_adjusted_score_tests_agree_with_lifelines_likelihood_ratios():
    X, y = survival_data(2000, 4, [0.7, 0.1, 0.05])
    X[:, 1:] += X[:, :1]
    table = pd.DataFrame(X).assign(time=y["time"], event=y["event"])
    base, *added = (
        CoxPHFitter().fit(table[[*columns, "time", "event"]], "time", "event").log_likelihood_
        for columns in ([0], [0, 1], [0, 2], [0, 3])
    )
    np.testing.assert_allclose(score_tests(X[:, 1:], X[:, :1], y), 2 * (np.array(added) - base), rtol=0.02, atol=0.02)


def test_leukaemia_s_known_lesions(real_data):
    cohort, _ = read_real(real_data / "cohorts/AMLSG", ["mutation", "cnv"])
    coefficients = om.PanelModel(effort="quick").fit(cohort).panel_.set_index("feature")["coefficient"]
    assert np.sign(coefficients[["TP53", "complex", "inv16_t16_16"]]).tolist() == [1, 1, -1]
    subtypes = om.SubtypeModel(effort="quick").fit(cohort).assignments_["subtype"]
    lesions = pd.concat([layer.to_frame() for layer in cohort.layers.values()], axis=1).loc[subtypes.index] == 1
    favourable, adverse = subtypes[lesions["NPM1"]], subtypes[lesions["TP53"] | lesions["complex"]]
    assert (adverse == favourable.mode()[0]).mean() < 0.1 and (favourable == adverse.mode()[0]).mean() < 0.1


@pytest.mark.parametrize(
    ("name", "layers", "label"),
    [("BRCA", ["expression", "mirna"], "BRCA.Basal"), ("UCEC", ["mirna", "cnv", "protein"], "UCEC.CN_HIGH")],
)
def test_tp53_stands_out_where_it_is_known_to(real_data, name, layers, label):
    cohort, clinical = read_real(real_data / "cohorts" / name, [*layers, "mutation"], min_layers=len(layers))
    model = om.SubtypeModel(effort="quick").fit(cohort)
    subtype = model.assignments_["subtype"][clinical["subtype"] == label].mode()[0]
    first = model.mutations_.query(f"subtype == {subtype} and odds_ratio > 1").iloc[0]
    assert first["gene"] == "TP53" and first["q"] < 1e-6
