import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from omistrat.data import moments
from omistrat.data.features import describe_features
from omistrat.data.filters import filter_features
from omistrat.data.matrix import Matrix, write_matrix
from omistrat.data.moments import feature_moments
from omistrat.data.quality import patient_problems
from omistrat.settings import LayerFilter
from omistrat.subtypes.row_space import principal_components
from omistrat.workflow.steps import filter, quality
from support import build_clinical, fitted_preprocessing, scale_layer

RNG = np.random.default_rng(0)
EVERYONE = np.ones(100, bool)


def test_each_filter_names_what_it_drops():
    good = RNG.normal(5, 1, 100)
    frame = pd.DataFrame(
        {
            "kept": good,
            "duplicate": good,
            "constant": 0.1,
            "too many missing values": np.where(np.arange(100) < 21, np.nan, good),
            "low variance": 5 + good / 100,
            "rarely expressed": good * (np.arange(100) < 40),
        }
    )
    (summary,) = feature_moments(Matrix.from_frame(frame.assign(empty=np.nan)), [EVERYONE], True)
    table = filter_features(summary, LayerFilter(min_variance=0.01, drop_rare=True, collapse_duplicates=True))
    assert table["status"].tolist() == [*frame, "too many missing values"]
    assert table["represents"].tolist() == [0, 0, -1, -1, -1, -1, -1]


def test_z_scores_equal_pandas_across_blocks():
    frame = pd.DataFrame(RNG.normal(1000, 2, (40, 4500)).astype(np.float32)).mask(RNG.random((40, 4500)) < 0.01)
    expected = ((frame - frame.astype(float).mean()) / frame.astype(float).std()).clip(-2, 2).fillna(0)
    assert_allclose(np.concatenate(list(scale_layer(frame, LayerFilter(outlier_z=2)).blocks())).T, expected, atol=1e-4)


def test_summaries_equal_pandas_in_every_group_however_many_passes_they_take(monkeypatch):
    monkeypatch.setattr(moments, "HELD_FEATURES", 100)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.integers(-1, 2, (12, 50)).astype(np.float32)).mask(rng.random((12, 50)) < 0.1)
    groups = [rng.permutation(12) < size for size in (2, 5, 8, 10, 12)]
    for group, found in zip(groups, feature_moments(Matrix.from_frame(frame), groups, True), strict=True):
        part = frame[group]
        assert_allclose(found[["missing", "variance"]].T, [part.isna().mean(), part.var().fillna(0)], atol=1e-6)
        assert_array_equal(found["fingerprint"].duplicated(), part.T.duplicated())


def test_broken_samples_are_found_and_do_not_shape_the_scaling():
    values = RNG.normal(size=(100, 50))
    values[0], values[1], values[2, :30] = values[0] + 500, np.nan, np.nan
    matrix = Matrix.from_frame(pd.DataFrame(values))
    assert (
        patient_problems(matrix, [EVERYONE], LayerFilter())[0].tolist()
        == ["outlier", "no values", "mostly missing values"] + [""] * 97
    )
    assert fitted_preprocessing(pd.DataFrame(values), LayerFilter()).sd.max() < 1.5


@given(st.integers(0, 100), st.sampled_from([np.nan, 0.0, 1e6]))
def test_held_out_patients_do_not_touch_a_scaler(seed, replacement):
    rng = np.random.default_rng(seed)
    values, training = rng.integers(0, 2, (20, 300)).astype(float), rng.permutation(20) < 10
    settings = LayerFilter(collapse_duplicates=True, top_variance=0.8)
    before, after = (
        fitted_preprocessing(pd.DataFrame(version), settings, training, cap=100).to_frame()
        for version in (values, np.where(training[:, None], values, replacement))
    )
    assert_array_equal(before, after)


def test_probe_maps_and_lists_match_epic_v2_and_versioned_ids(tmp_path):
    (tmp_path / "map.csv").write_text(
        "IlmnID,CHR,UCSC_RefGene_Name\ncg00000001,X,XIST;XIST\ncg00000002_BC11,chr1,A;B\nENSG00000000003.9,Y,UTY\n"
    )
    (tmp_path / "keep.txt").write_text('"cg00000001"\r\ncg00000002\r\nENSG00000000003\r\n')
    (tmp_path / "drop.txt").write_text("cg00000001_TC22\n")
    probes = pd.Index(["cg00000001_TC21", "cg00000001_TC22", "cg00000002", "ENSG00000000003.15", "cg00000009"])
    table = describe_features(probes, tmp_path / "map.csv", tmp_path / "keep.txt", tmp_path / "drop.txt")
    assert table["gene"].tolist() == ["XIST", "XIST", "A,B", "UTY", ""]
    assert table["sex_chromosome"].tolist() == [True, True, False, True, False]
    assert table["listed_out"].tolist() == ["", "in drop_features", "", "", "not in keep_features"]


@pytest.mark.parametrize("keep", [False, True])
def test_sex_chromosomes_do_not_define_subtypes_unless_kept(tmp_path, keep):
    sex, values = np.arange(100) % 2, RNG.normal(size=(300, 100)).astype(np.float32)
    values[:30] += 4 * sex
    names, files = (
        [f"cg{row:08d}" for row in range(300)],
        {name: tmp_path / name for name in ("matrix", "features", "quality", "mask", "zscore")},
    )
    write_matrix(files["matrix"], map(str, range(100)), [(names, values)])
    pd.DataFrame({"gene": "G", "chrom": ["chrX"] * 30 + ["chr1"] * 270}, names).to_csv(tmp_path / "map.csv")
    describe_features(pd.Index(names), tmp_path / "map.csv").to_parquet(files["features"])
    nobody = pd.DataFrame(index=list(map(str, range(100))))
    build_clinical(nobody.assign(time=1, event=0)).save(tmp_path / "clinical")
    quality.run({"layer": files["matrix"]}, tmp_path / "clinical", {"layer": LayerFilter()}, 1, files["quality"])
    filter.run("layer", **files, settings=LayerFilter(), keep_sex_chromosomes=keep, threads=1)
    kept = values[pd.read_parquet(files["mask"])["status"] == "kept"]
    assert (abs(np.corrcoef(principal_components(kept.T, 1)[:, 0], sex)[0, 1]) > 0.5) == keep
