"""No outcome becomes a feature or a covariate."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import GENES, IDS, N, follow_up, log_values
from omistrat.data.leaks import OutcomeGuard, names_an_endpoint
from omistrat.errors import UserError

CLINICAL = follow_up()
TIME, DEAD = CLINICAL["OS.time"], CLINICAL["OS"]
CHANCE = np.random.default_rng(0).random((2, N))
DISGUISES = {
    "months": (TIME / 30.44).round(1),
    "years": (TIME / 365.25).round(2),
    "log": np.log(TIME),
    "z-score": (TIME.mean() - TIME) / TIME.std(),
    "event": DEAD,
    "event as 2 and 1": 2 - DEAD,
    "earlier endpoint": TIME.where(CHANCE[0] < 0.5, np.ceil(TIME * CHANCE[1])),
    "earlier endpoint in months": (TIME.where(CHANCE[0] < 0.5, np.ceil(TIME * CHANCE[1])) / 30.44).round(2),
    "days to death, zero if alive": TIME * DEAD,
    "death from one cause": DEAD * (CHANCE[0] < 0.7),
    "dead within a year": DEAD * (TIME < 365),
}


def guard_of(time, event):
    return OutcomeGuard(pd.DataFrame({"time": time, "event": event}), pd.DataFrame())


@pytest.mark.parametrize("disguise", DISGUISES)
def test_an_outcome_under_another_name_stays_out(study, disguise):
    layer = study.layer(pd.concat([log_values(), DISGUISES[disguise].rename("ABC1").to_frame().T]))
    assert layer.index.tolist() == GENES.tolist() and list(layer.attrs["kept_out"]) == ["ABC1"]


def test_a_word_in_the_name_counts_only_with_values_to_match(study):
    named = {
        "e.os.2012": DEAD.where(CHANCE[0] < 0.8, 1 - DEAD),
        "time to new tumour": TIME * (0.2 + CHANCE[0]),
        "GOBP_CELL_DEATH": DEAD + 2 * CHANCE[0],
    }
    layer = study.layer(pd.concat([log_values(), pd.DataFrame(named).T]))
    assert layer.index.tolist() == [*GENES, "GOBP_CELL_DEATH"]


def test_one_sheet_gives_only_its_genes_as_features(study):
    clinical = follow_up(
        stage=np.resize(["I", "II", "3"], N), plate=np.resize([1, 2], N), label=np.resize([1, 2, 3], N), notes="fine"
    )
    clinical = clinical.assign(**{"PFI.time": CHANCE[0], "DSS": CHANCE[1] > 0.5, "days_to_last_follow_up": 5})
    sheet = clinical.rename(columns={"OS": "fate", "OS.time": "span"}).join(log_values().T).reset_index()
    study.save("all.csv", sheet.sample(frac=1, random_state=0))
    columns = {"time": "span", "event": "fate", "covariates": ["age", "stage"], "batch": "plate", "describe": "label"}
    layer = study.layer(path="all.csv", clinical={"path": "all.csv"} | columns)
    pd.testing.assert_frame_equal(layer, log_values().astype("float32"), check_names=False)

    study.save("copy.csv", sheet.drop(columns="stage"))
    assert study.layer(path="copy.csv", clinical={"path": "all.csv"} | columns).index.tolist() == GENES.tolist()


def test_a_gene_that_shares_a_covariates_name_is_kept(study):
    study.save("clinical.tsv", follow_up(G1=np.resize(["+", "-"], N), G2=CHANCE[0]))
    assert study.layer(clinical={"covariates": ["G1", "G2"]}).index.tolist() == GENES.tolist()


@pytest.mark.parametrize(
    "name",
    [
        *("OS", "OS.time", "PFI.time", "DSS", "DFS_MONTHS", "os_5y", "days_to_death", "vital_status", "deceased"),
        *("Overall Survival (Months)", "days_to_last_follow_up", "futime", "relapse_free_survival", "EFS_time"),
    ],
)
def test_endpoints_are_known_by_name(name):
    assert names_an_endpoint(name)


def test_no_real_gene_or_protein_is_taken_for_an_endpoint(real_data):
    names = set(pd.read_csv(real_data / "xena/gdc/download/gencode.v36.annotation.gtf.gene.probemap", sep="\t")["gene"])
    for path in [*real_data.glob("cohorts/*/protein.tsv.gz"), *real_data.glob("studies/breast/*/expression.tsv.gz")]:
        names |= set(pd.read_csv(path, sep="\t", usecols=[0], dtype=str).iloc[:, 0].dropna())
    names = sorted(names | {"iNOS", "Survivin", "DEAD-box", "TTP", "EFS"})
    assert len(names) > 55_000
    assert [names[row] for row in guard_of([1], [1]).reasons(names, np.zeros((len(names), 1), np.float32))] == []


@given(st.integers(0, 1000), st.sampled_from([30, 60, 400]), st.floats(0, 2), st.floats(0.3, 10))
def test_strong_markers_and_noise_are_left_alone(seed, n, effect, censoring):
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=n)
    death, lost = rng.exponential(1000 * np.exp(-effect * marker)), rng.exponential(1000 * censoring, n)
    features = np.vstack(
        [marker, np.exp(marker), marker > 1, rng.normal(8, 0.05, (300, n)), rng.random((300, n)) < 0.3]
    )
    guard = guard_of(np.ceil(np.minimum(death, lost)), death < lost)
    assert guard.reasons([f"G{row}" for row in range(len(features))], features.astype(np.float32)) == {}


@pytest.mark.parametrize(
    ("name", "values"), [("PFI", CHANCE[0] > 0.5), ("span", TIME / 7), ("fate", DEAD.map({0: "well", 1: "gone"}))]
)
def test_an_outcome_among_the_covariates_stops_the_run(study, name, values):
    with pytest.raises(UserError, match=f"the covariate '{name}' .* would know the outcome"):
        study.clinical(follow_up(**{name: values}), covariates=[name])


def test_row_numbers_match_patients_only_if_the_user_says_so(study):
    numbers = pd.RangeIndex(1, N + 1)
    study.save("clinical.tsv", CLINICAL.set_axis(numbers)).save("x.tsv", log_values().T.set_axis(numbers))
    with pytest.raises(UserError, match=r"clinical.tsv: .*row numbers.*`clinical.id: 1`"):
        study.layer()
    with pytest.raises(UserError, match=r"x.tsv: .*row numbers.*`id: 1`"):
        study.layer(clinical={"id": 1})
    assert study.layer(id=1, clinical={"id": 1}).shape == (len(GENES), N)


def test_two_cohorts_do_not_match_by_their_row_numbers(study):
    study.save("clinical.tsv", CLINICAL.reset_index())
    study.save("x.tsv", log_values().T.set_axis("Q" + IDS).reset_index())
    with pytest.raises(UserError, match=r"no sample matches a patient.*'QP000'.*'P000'"):
        study.layer()
