import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from made_up import as_stored
from omistrat.config.files import LayerReading
from omistrat.data import intake, samples
from omistrat.data.intake import LayerSource
from omistrat.data.layer_import import import_layer
from omistrat.data.tables import read_tsv, write_tsv
from omistrat.errors import UserError
from omistrat.formats import chunks, files, matrix_files, text, text_matrix

CLEAN = pd.DataFrame(
    [[1.5, -2.25, 0.125], [np.nan, 4, 5.5], [7, 8.75, 9]],
    pd.Index(["TP53", "NA", "A1BG"], name="gene"),
    ["007", "NA", "p-3"],
    np.float32,
)
TSV = CLEAN.to_csv(sep="\t", na_rep="NA")
CSV = CLEAN.to_csv()


def load(path, patients=CLEAN.columns, kind="other", scale="auto"):
    file = matrix_files.open_matrix(path)
    found = samples.match_samples(file, pd.Index(patients))
    used = found[(found["skipped"] == "") & found["patient"].isin(patients)]
    source = LayerSource(file, LayerReading(kind=kind, scale=scale))
    return as_stored(import_layer(source, used, pd.Index(patients), threads=2))


def load_text(folder, content, name="matrix.txt", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(folder / name, **options)


VARIANTS = {
    "tsv": TSV,
    "csv": CSV,
    "gzip": gzip.compress(TSV.encode()),
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "cr alone": TSV.replace("\n", "\r"),
    "no last line end": TSV.rstrip(),
    "all quoted": CLEAN.to_csv(quoting=1),
    "r write.table": CLEAN.to_csv(sep=" ", index_label=False, na_rep="NA", quoting=2),
    "r names": TSV.replace("007", "X007").replace("p-3", "p.3"),
    "unnamed corner": TSV.replace("gene", ""),
    "decimal commas": CLEAN.to_csv(sep=";", decimal=","),
    "decimal commas with tabs": CLEAN.to_csv(sep="\t", decimal=","),
    "title and comments": "Expression, batch 2\n# made by hand\n\n" + TSV,
    "padded title": "My data,,,\n,,,\n" + CSV + ",,,\n",
    "blank rows": TSV.replace("\n", "\n\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "spaces around cells": CSV.replace(",", " , "),
    "cbioportal": CLEAN.set_index(pd.Index([7157, 2, 1], name="Entrez_Gene_Id"), append=True).to_csv(sep="\t"),
    "gistic": CLEAN.set_index(pd.Index(["17p13.1", "1q2", "Xq13"], name="Cytoband"), append=True).to_csv(sep="\t"),
    "patients in rows": CLEAN.T.to_csv(),
    "patients shuffled": CLEAN.iloc[:, ::-1].to_csv(),
    "a sample twice": CLEAN.iloc[:, [0, 1, 2, 0]].to_csv(),
    "rows of totals": TSV + "Total\t900\t900\t900\n__no_feature\t1\t2\t3\n",
    "other case": TSV.replace("p-3", "P-3"),
    "infinity": TSV.replace("NA\tNA", "NA\t-Inf"),
    "spreadsheet error": TSV.replace("NA\tNA", "NA\t#N/A"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_give_the_clean_matrix(tmp_path, variant):
    assert_frame_equal(load_text(tmp_path, VARIANTS[variant]), CLEAN, check_names=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.parquet", CLEAN.to_parquet),
        ("b.parquet", CLEAN.reset_index().to_parquet),
        ("c.parquet", CLEAN.T.to_parquet),
        ("d.xlsx", CLEAN.to_excel),
        ("e.xlsx", lambda path: CLEAN.T.to_excel(path, startrow=2)),
    ],
)
def test_binary_formats_give_the_clean_matrix(tmp_path, name, write):
    write(tmp_path / name)
    assert_frame_equal(load(tmp_path / name), CLEAN, check_names=False)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TSV.replace("8.75", "high"), "line 4, column 'NA': 'high' is not a number"),
        (TSV.replace("1.5", "low"), "line 2, column '007': 'low' is not a number"),
        (TSV.replace("8.75", "8,750"), "'8,750' could be a fraction or thousands"),
        (TSV[:-8], "line 4: 3 fields, but the header has 4"),
        (gzip.compress(TSV.encode(), mtime=0)[:-10], "damaged or cut short"),
        (TSV.encode("utf-16"), "not UTF-8"),
        ("", "no table found"),
        (CLEAN.to_csv(index=False), "the first column must name the rows"),
        ("gene\ta\tb\nTP53\t1\t2\n", "no sample matches a patient. Its columns are 'a', 'b'.*table has '007'"),
        (CLEAN.set_axis(["007", "NA", "007"], axis=1).to_csv(), "'007' appears twice with different values"),
    ],
)
def test_bad_files_get_a_message_with_the_place(tmp_path, content, message):
    with pytest.raises(UserError, match=f"matrix.txt.*{message}"):
        load_text(tmp_path, content)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (files, "MAX_LINE_BYTES"),
        (text, "MAX_COLUMNS"),
        (samples, "MAX_SAMPLES"),
        (intake, "MAX_ROWS"),
        (text_matrix, "MAX_ROWS"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(UserError, match="than the limit"):
        load_text(tmp_path, TSV)


def test_features_that_share_a_name_are_averaged(tmp_path):
    frame = load_text(tmp_path, TSV + "TP53\t2.5\tNA\t0.375\n")
    assert frame.loc["TP53"].tolist() == [2, -2.25, 0.25]
    assert frame.attrs["repeated_names"] == 1


def test_each_scale_is_recognised_and_converted(tmp_path):
    counts = pd.DataFrame([[0, 30, 500], [900, 70, 1500], [100, 100, 0]], CLEAN.index, CLEAN.columns)
    betas = counts / 2000 + 0.1
    for kind, given_values, scale, expected in (
        ("expression", counts, "counts", np.log2(counts / counts.sum() * 1e6 + 1)),
        ("expression", counts + 0.5, "tpm", np.log2(counts + 1.5)),
        ("mirna", np.log2(counts + 1), "log", np.log2(counts + 1)),
        ("methylation", betas, "beta", betas),
        ("methylation", betas * 100, "percent", betas),
        ("methylation", np.log2(betas / (1 - betas)), "m_value", betas),
    ):
        frame = load_text(tmp_path, given_values.to_csv(), kind=kind)
        assert frame.attrs["scale"] == scale
        assert_allclose(frame, expected, rtol=1e-5)
    with pytest.raises(UserError, match="does not fit the scale 'beta'"):
        load_text(tmp_path, TSV, kind="methylation", scale="beta")


@given(
    arrays(np.float32, st.tuples(st.integers(3, 30), st.just(3)), elements=st.floats(-1e6, 1e6, width=32)),
    st.text('ab ,;\t"é', max_size=4),
    st.sampled_from("\t,;"),
    st.integers(1, 300),
    st.booleans(),
    st.sampled_from([0, 50_000]),
)
def test_any_matrix_survives_any_chunking(
    tmp_path, monkeypatch, values, decoration, separator, chunk, transposed, wide
):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk)
    monkeypatch.setattr(text_matrix, "ARROW_COLUMNS", wide)
    names = [f"g{decoration * (row == 1)}{row}" for row in range(len(values))]
    frame = pd.DataFrame(values, names, CLEAN.columns)
    read = load_text(tmp_path, (frame.T if transposed else frame).to_csv(sep=separator), scale="raw")
    assert_frame_equal(read, frame, check_names=False, check_exact=True)


@given(st.lists(st.text("=+-@'a0\"\t ", max_size=5) | st.just("NA"), min_size=1))
def test_result_tables_keep_text_and_never_start_a_formula(tmp_path, names):
    write_tsv(pd.DataFrame({"feature": names, "smd": -1.5}), tmp_path / "table.tsv")
    as_a_spreadsheet_sees_it = pd.read_csv(tmp_path / "table.tsv", sep="\t", dtype=str, keep_default_na=False)
    assert not as_a_spreadsheet_sees_it["feature"].str.match(r"[=+\-@\t]").any()
    assert read_tsv(tmp_path / "table.tsv")["feature"].tolist() == names
