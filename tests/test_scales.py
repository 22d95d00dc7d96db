"""A layer's scale is told from the whole layer, or the run stops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from made_up import GENES, IDS, N, P, log_values
from omistrat.data.layer_import import surveyed
from omistrat.data.matrix import Matrix
from omistrat.data.scale_inference import resolve_scale
from omistrat.errors import UserError

LOG = log_values()
BETAS = (1 / (1 + 2 ** (5 - LOG))).round(4)
COUNTS = np.rint(2 ** (LOG + 3))


def cpm(counts):
    return np.log2(counts / counts.sum() * 1e6 + 1)


def scale_of(values, kind="expression"):
    survey = surveyed(Matrix.from_frame(values.T), np.ones(len(values), bool), find_codes=True)
    return resolve_scale(kind, "auto", survey).name


def changed(values, cell, value):
    values = values.astype(float)
    values.iloc[cell] = value
    return values


@pytest.mark.parametrize(("level", "depths"), [(3, [1, 4]), (10, [0.7, 0.85, 1, 1.2, 1.4])])
def test_fractional_counts_lose_their_depth(study, level, depths):
    rng = np.random.default_rng(0)
    counts = (2 ** (log_values(spread=0.5) + level) * rng.choice(depths, N) * rng.lognormal(0, 0.1, N)).round(2)
    layer = study.layer(counts)
    assert layer.attrs["scale"] == "counts"
    assert_allclose(layer, cpm(counts), rtol=1e-5)


def test_depth_that_could_be_biology_stops_with_both_config_lines(study):
    signature = 2 ** (log_values(spread=1) + np.random.default_rng(0).normal(0, 0.6, N))
    with pytest.raises(UserError, match=r"x.tsv: the scale is unclear.*`scale: counts`.*`scale: tpm`"):
        study.layer(signature)
    assert_allclose(study.layer(scale="tpm"), np.log2(signature + 1), rtol=1e-5)


def test_intensities_are_logged_and_their_zeros_are_missing(study):
    intensities = np.rint(2 ** (LOG + 18)).mask(np.eye(P, N, dtype=bool), 0)
    assert_allclose(study.layer(intensities, kind="protein"), np.log2(intensities.replace(0, np.nan) + 1), rtol=1e-6)
    assert_allclose(study.layer(LOG + 20, kind="protein"), LOG + 20, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "clean", "stray", "becomes", "expected"),
    [
        ("methylation", BETAS, 1.002, 1, lambda betas: betas),
        ("methylation", BETAS, -0.01, 0, lambda betas: betas),
        ("methylation", BETAS, 57, np.nan, lambda betas: betas),
        ("methylation", BETAS * 100, -0.5, 0, lambda percent: percent / 100),
        ("expression", COUNTS, -1, 0, cpm),
        ("expression", 2**LOG, -0.4, 0, lambda linear: np.log2(linear + 1)),
        ("expression", LOG, 731, 731, lambda logs: logs),
        ("expression", LOG, -999, np.nan, lambda logs: logs),
        ("cnv", LOG - 5, -9999, np.nan, lambda ratios: ratios),
    ],
)
def test_one_stray_value_leaves_the_others_as_they_were(study, kind, clean, stray, becomes, expected):
    layer = study.layer(changed(clean, (3, 5), stray), kind=kind)
    assert_allclose(layer, expected(changed(clean, (3, 5), becomes)), rtol=1e-5, atol=1e-6)


@given(st.integers(0, 50), st.integers(0, P - 1), st.floats(-2000, 1e6), st.booleans())
def test_no_value_or_feature_changes_a_scale(seed, row, stray, whole_feature):
    logs = log_values(seed)
    layers = {"log": logs, "tpm": 2**logs, "counts": np.rint(2 ** (logs + 3)), "beta": 1 / (1 + 2 ** (5 - logs))}
    for scale, values in (layers | {"m_value": logs - 5, "percent": 100 * layers["beta"]}).items():
        spoilt = changed(values, row, values.iloc[row] + stray) if whole_feature else changed(values, (row, 0), stray)
        assert scale_of(spoilt, "expression" if scale in ("log", "tpm", "counts") else "methylation") == scale


def test_dropped_features_have_no_say_in_the_scale_or_the_library_size(study):
    (study.folder / "drop.txt").write_text("\n".join(GENES[:80]))
    mixed = pd.concat([COUNTS[:80] * 50, LOG[80:]])
    assert_allclose(study.layer(mixed, drop_features="drop.txt")[80:], LOG[80:], rtol=1e-6)
    assert_allclose(study.layer(COUNTS, drop_features="drop.txt")[80:], cpm(COUNTS[80:]), rtol=1e-5)


def test_a_few_kept_genes_are_read_as_their_whole_file_is(study):
    low = COUNTS.index[COUNTS.max(axis=1) < 50]
    (study.folder / "keep.txt").write_text("\n".join(low))
    assert_allclose(study.layer(COUNTS, keep_features="keep.txt").loc[low], cpm(COUNTS).loc[low], rtol=1e-5)
    (study.folder / "keep.txt").write_text("\n".join(GENES[150:]))
    mixed = pd.concat([COUNTS[:150], LOG[150:] + 3])
    assert_allclose(study.layer(mixed, keep_features="keep.txt")[150:], LOG[150:] + 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("methylation", BETAS * 15, "`scale: m_value`.*`scale: percent`"),
        ("methylation", BETAS - 0.5, "`scale: raw`"),
        ("methylation", pd.concat([BETAS[IDS[:60]], BETAS[IDS[60:]] * 100], axis=1), "60 patients .* beta values"),
        ("other", 2 ** (LOG + 15), "`scale: intensity`.*`scale: raw`"),
        ("expression", (LOG - 5) * 200, "`scale: raw`.*`scale: tpm`"),
        ("expression", pd.concat([LOG[IDS[:6]], COUNTS[IDS[6:]]], axis=1), "6 patients .* logarithms"),
        ("expression", pd.concat([COUNTS[IDS[:2]], LOG[IDS[2:]]], axis=1), "2 patients .* linear|unclear"),
    ],
)
def test_a_layer_that_fits_two_scales_or_none_stops(study, kind, values, message):
    with pytest.raises(UserError, match=message):
        study.layer(values, kind=kind)


def test_other_logarithms_become_log2(study):
    assert_allclose(study.layer(LOG * np.log(2), scale="ln"), LOG, atol=1e-5)
    assert_allclose(study.layer(LOG * np.log10(2), scale="log10"), LOG, atol=1e-5)
    with pytest.raises(UserError, match="does not fit the scale 'ln'"):
        study.layer(COUNTS, scale="ln")


@pytest.mark.parametrize("name", ["BRCA/expression", "OV/expression", "CESC/mirna", "UCEC/expression"])
def test_real_layers_are_told_on_every_scale(real_data, name):
    logs = pd.read_csv(real_data / f"cohorts/{name}.tsv.gz", sep="\t", index_col=0).iloc[:, :150]
    linear, depth = 2**logs - (logs.min().min() == 0), np.random.default_rng(0).lognormal(0, 0.35, 150)[: logs.shape[1]]
    assert scale_of(logs) == scale_of(changed(logs, 7, logs.iloc[7] + 1000)) == "log"
    assert scale_of(linear) == scale_of(changed(linear, (7, slice(5)), -3)) == "tpm"
    assert scale_of(linear / linear.sum() * 3e7 * depth) == "counts"
