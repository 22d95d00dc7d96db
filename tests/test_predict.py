import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from omistrat.commands.main import main
from omistrat.data.matrix import Matrix
from omistrat.data.prediction.inputs import NewLayer
from omistrat.data.tables import read_tsv
from omistrat.errors import UserError
from omistrat.model.model import Model
from project import SIMULATION
from support import REFERENCE

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def model(finished):
    return Model.load(finished.results / "model")


@pytest.fixture(scope="module")
def layers(finished):
    frames = {
        name: pd.read_csv(finished.folder / f"{name}.tsv.gz", sep="\t", index_col=0).T
        for name in ("expression", "mirna")
    }
    return {
        name: frame[~frame.index.str.endswith("-11A")].rename(lambda name: name[:12]).sort_index()
        for name, frame in frames.items()
    }


def test_training_patients_get_their_own_subtype_from_any_layers(finished, model, layers):
    fitted = finished.table("subtypes/assignments")["subtype"].to_numpy()
    for given, least in ((layers, 0.98), ({"expression": layers["expression"]}, 0.95)):
        assert (model.predict(given).calls["subtype"] == fitted).mean() >= least


def test_a_patient_alone_or_shuffled_gets_the_same_answer(model, layers):
    together = model.predict(layers, days=[365]).calls
    shuffled = {
        name: frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
        for name, frame in layers.items()
    }
    assert_frame_equal(model.predict(shuffled, days=[365]).calls.sort_index(), together, rtol=1e-10)
    assert_frame_equal(
        model.predict({name: frame[7:8] for name, frame in layers.items()}, days=[365]).calls, together[7:8], rtol=1e-10
    )
    assert together["risk"].corr(together["survival_365d"], "spearman") == pytest.approx(-1)


def test_risk_needs_only_the_panels_features(finished, model, layers):
    panel = finished.table("panels/panel")
    alone = model.predict({name: layers[name][markers] for name, markers in panel.groupby("layer")["feature"]}).calls
    assert_allclose(alone["risk"], model.predict(layers).calls["risk"])
    assert alone["subtype"].isna().all() and "risk_omics" not in alone


def test_features_match_through_their_genes(model, layers):
    renamed = layers["expression"].set_axis([f"ENSG{number:011d}.1" for number in range(150)], axis=1)
    through_map = NewLayer(Matrix.from_frame(renamed), layers["expression"].columns)
    assert_frame_equal(
        model.predict({"expression": through_map}).calls, model.predict({"expression": layers["expression"]}).calls
    )
    with pytest.raises(UserError, match=r"Too few of the model's features are in layer 'expression': 0 of 1\d\d"):
        model.predict({"expression": renamed})


def test_another_scale_is_refused_unless_standardised(model, layers):
    other_platform = {name: frame * 0.3 - 8 for name, frame in layers.items()}
    with pytest.raises(UserError, match="another scale"):
        model.predict(other_platform)
    assert_allclose(
        model.predict(other_platform, standardise=True).calls["risk"], model.predict(layers).calls["risk"], atol=1e-3
    )


def test_the_model_holds_no_patient_ids_and_only_a_low_rank_projection(finished, model):
    assert all(b"TCGA" not in path.read_bytes() for path in (finished.results / "model").iterdir())
    assert max(projection.shape[1] for projection in model.subtypes.classifier.projections) <= SIMULATION.patients // 4


def test_the_command_validates_under_the_new_files_own_column_names(copy, monkeypatch):
    clinical = pd.read_csv(copy.folder / "clinical.tsv", sep="\t").rename(
        columns={"age": "Age (years)", "stage": "FIGO", "OS": "died"}
    )
    clinical.to_csv(copy.folder / "new.csv", index=False)
    copy.set("cohorts.small.clinical", {"path": "new.csv", "event": "died", "covariates": ["FIGO", "Age (years)"]})
    copy.set("cohorts.small.clinical.rename", {"Age (years)": "age", "FIGO": "stage"})
    monkeypatch.chdir(copy.folder)
    monkeypatch.setattr(
        sys, "argv", ["omistrat", "predict", "results/small/model", "--configfile", "config.yaml", "--out", "calls.tsv"]
    )
    main()
    assert list(read_tsv(copy.folder / "calls.tsv"))[:4] == ["patient", "subtype", "confidence", "risk"]
    performance = read_tsv(copy.folder / "calls.validation.tsv").set_index("model")
    assert len(performance) == 5 and performance.loc["clinical", "calibration_slope"] == pytest.approx(1, abs=0.05)
    assert "The panel adds to stage and age" in (copy.folder / "calls.validation.html").read_text()
    copy.set("cohorts.small.clinical.rename", {})
    with pytest.raises(SystemExit, match=r"lack 'age', 'stage'.*`clinical\.rename"):
        main()


@pytest.mark.parametrize("strangers", [0, 40])
def test_the_command_doubts_a_file_of_many_strangers(finished, layers, tmp_path, monkeypatch, capsys, strangers):
    frame = layers["expression"].copy()
    frame.iloc[:strangers, :20] += 3 * frame.std().iloc[:20].to_numpy()
    frame.T.to_csv(tmp_path / "new.tsv", sep="\t")
    monkeypatch.chdir(tmp_path)
    options = ["--layer", "expression=new.tsv", "--out", "calls.tsv"]
    monkeypatch.setattr(sys, "argv", ["omistrat", "predict", str(finished.results / "model"), *options])
    main()
    assert ("doubt the others' subtypes" in capsys.readouterr().out) == bool(strangers)


def test_a_model_saved_in_format_1_still_gives_its_answers(tmp_path):
    new = pd.read_parquet(REFERENCE / "model_format_1/patients.parquet").pivot(
        index="patient", columns=["table", "column"], values="value"
    )
    calls = (
        Model.load(REFERENCE / "model_format_1")
        .predict({name: new[name] for name in ("expression", "mirna")}, new["covariates"], [365])
        .calls
    )
    groups, expected = calls.filter(like="risk_group"), pd.read_parquet(REFERENCE / "model_format_1/calls.parquet")
    assert_frame_equal(calls.drop(columns=groups.columns), expected, atol=1e-5)
    assert groups.isna().all(axis=None)
    Model.load(REFERENCE / "model_format_1").save(tmp_path)
    layers = {name: new[name] for name in ("expression", "mirna")}
    assert_frame_equal(Model.load(tmp_path).predict(layers, new["covariates"], [365]).calls, calls)
