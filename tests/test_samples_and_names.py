"""Which sample stands for a patient, and which column names a feature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from made_up import GENES, IDS, N, P, log_values
from omistrat.data import tissues
from omistrat.data.accounting import dropped_in_reading, remarks_on_values
from omistrat.data.features import describe_features, is_listed
from omistrat.errors import UserError

TUMOURS = log_values()


@pytest.fixture
def paired(study):
    """Each patient has a normal sample, which sorts first, and a tumour."""
    study.save("x.tsv", pd.concat([log_values(1).add_suffix("_A"), TUMOURS.add_suffix("_B")], axis=1))
    return study


def sheet(**columns):
    tissues = {name: np.repeat(words, N) for name, words in columns.items()}
    return pd.DataFrame({"patient": [*IDS, *IDS]} | tissues, pd.Index([*IDS + "_A", *IDS + "_B"], name="sample"))


@pytest.mark.parametrize(
    "columns",
    [
        {"tissue": ["peritumoral", "tumor"]},
        {"Sample Type": ["Normal", "Tumor"]},
        {"tissue": ["lung", "lung"], "group": ["N", "T"]},
        {"Tissue.Type": ["non-tumour lung", "non-small cell lung cancer"]},
    ],
)
def test_the_tumour_is_chosen_however_the_sheet_says_it(paired, columns):
    assert_allclose(paired.save("sheet.tsv", sheet(**columns)).layer(samples="sheet.tsv"), TUMOURS, rtol=1e-6)


@pytest.mark.parametrize(
    ("expected", "descriptions"),
    [
        (tissues.NORMAL, "Solid Tissue Normal|paracancerous|tumor-adjacent|NonTumor|tumour-free margin|no tumour"),
        (tissues.OTHER, "Metastatic|Recurrent Tumor|tumor xenograft|cell line|liver metastasis"),
        (tissues.TUMOUR, "Primary Tumor|non-Hodgkin lymphoma|non-metastatic tumour|normal-like tumor|NSCLC"),
        (tissues.TUMOUR, "gastrointestinal stromal tumour|Primary Blood Derived Cancer - Peripheral Blood"),
        (tissues.UNCLEAR, "lung|blood|FFPE|abnormal|"),
    ],
)
def test_words_for_tissues(expected, descriptions):
    assert {tissues.classify(description) for description in descriptions.split("|")} == {expected}


@pytest.mark.parametrize("columns", [{}, {"region": ["edge", "core"]}, {"tissue": ["tumour rim", "tumour"]}])
def test_several_samples_and_no_rule_to_choose_by_stop(paired, columns):
    with pytest.raises(UserError, match=r"patient 'P000' has 2 samples \('P000_A', 'P000_B'\).*`tissue`"):
        paired.save("sheet.tsv", sheet(**columns)).layer(samples="sheet.tsv")


def bed(**more):
    place = {"chr": [f"chr{row % 22 + 1}" for row in range(P)], "start": range(P), "end": range(9, P + 9)}
    return pd.concat([pd.DataFrame(place | more, GENES), TUMOURS], axis=1)


@pytest.mark.parametrize(
    "table",
    [
        bed(gene=GENES, strand="+"),
        bed(gene=GENES).rename(columns={"chr": "#Chr"}),
        bed(name=GENES).rename(columns={"chr": "where"}),
        TUMOURS.reset_index().rename_axis("").reset_index(),
        TUMOURS.reset_index().set_axis(pd.RangeIndex(1, P + 1, name="No.")).reset_index(),
        TUMOURS.reset_index().set_axis(pd.Index(["protein_coding"] * P, name="biotype")).reset_index(),
        TUMOURS.reset_index().assign(remarks="checked"),
        TUMOURS.reset_index().iloc[:, ::-1],
    ],
)
@pytest.mark.parametrize("name", ["x.tsv", "x.parquet"])
def test_features_are_named_by_their_names(study, table, name):
    study.save("x.tsv", table, index=False)
    table.to_parquet(study.folder / "x.parquet", index=False)
    pd.testing.assert_frame_equal(study.layer(path=name), TUMOURS.astype("float32"), check_names=False)


def test_counts_never_name_features(study):
    counts = np.rint(2 ** (TUMOURS + 12)).astype(int)
    assert study.save("x.tsv", counts.reset_index().iloc[:, ::-1], index=False).layer().index.equals(GENES)
    with pytest.raises(UserError, match="the first column must name the rows"):
        study.save("x.tsv", counts, index=False).layer()


def test_the_table_may_follow_a_cover_sheet(study):
    with pd.ExcelWriter(study.folder / "x.xlsx") as book:
        pd.DataFrame({"Exported": ["today"]}).to_excel(book, sheet_name="About")
        TUMOURS[:10].to_excel(book, sheet_name="Data")
    assert_allclose(study.layer(path="x.xlsx"), TUMOURS[:10], rtol=1e-6)


def test_regions_are_named_by_their_place(study):
    assert study.save("x.tsv", bed(), index=False).layer().index[:2].tolist() == ["chr1:0:9", "chr2:1:10"]


def test_a_column_of_few_names_is_not_averaged_unasked(study):
    with pytest.raises(UserError, match=r"200 features share only 4 names.*`id`"):
        study.layer(TUMOURS.set_axis(pd.Index(np.resize(list("abcd"), P), name="arm")))
    assert len(study.layer(id="arm")) == 4


def test_features_without_a_name_of_their_own_are_counted_and_never_averaged(study):
    names = ["NA", "NA", "", "", "---", "---", "1-Mar", "1-Mar", "2-Sep", "2021-03-05 00:00:00", *GENES[10:]]
    layer = study.layer(TUMOURS.set_axis(names))
    assert layer.index.tolist() == names[8:]
    assert dropped_in_reading(layer.attrs) == {"without a name of their own": 8}
    assert (
        "2 names look like gene symbols that a spreadsheet turned into dates ('2-Sep'"
        in remarks_on_values(layer.attrs)[0]
    )


def test_no_sample_vanishes_for_what_it_holds(study):
    values = TUMOURS.copy()
    values.iloc[:150, :3] = -np.inf
    layer = study.layer(values)
    assert layer.shape == (P, N) and layer.attrs["infinite"] == 450
    with pytest.raises(UserError, match="column 'P000': most of this sample's first values are not numbers"):
        study.layer(values.astype(str).replace("-inf", "<LOD"))
    with pytest.raises(UserError, match="the sample in column 3 has values but no name"):
        study.layer(TUMOURS.rename(columns={"P001": ""}))


@pytest.mark.parametrize(
    "header",
    [
        ["Gene stable ID", "Transcript stable ID", "Chromosome/scaffold name", "Gene name"],
        ["ensembl_gene_id", "ensembl_transcript_id", "chromosome_name", "hgnc_symbol"],
        ["gene", "transcript", "chr", "symbol"],
    ],
)
@pytest.mark.parametrize(("order", "numbered"), [([0, 1, 2, 3], False), ([3, 1, 2, 0], False), ([0, 1, 2, 3], True)])
def test_a_biomart_export_is_a_probe_map(tmp_path, header, order, numbered):
    rows = [["ENSG00000000001", f"ENST0000000000{number}", "X", "XIST"] for number in (1, 2)]
    rows += [["ENSG00000000002", "ENST00000000003", "17", "TP53"], ["ENSG00000000003", "ENST00000000004", "1", ""]]
    pd.DataFrame(rows, columns=header).iloc[:, order].to_csv(tmp_path / "map.csv", index=numbered)
    table = describe_features(pd.Index([f"ENSG0000000000{number}.7" for number in (1, 2, 3)]), tmp_path / "map.csv")
    assert table["gene"].tolist() == ["XIST", "TP53", ""] and table["sex_chromosome"].tolist() == [True, False, False]


def test_a_probe_map_without_a_clear_gene_column_is_refused(tmp_path):
    (tmp_path / "map.csv").write_text("id,biotype,label\ncg1,coding,TP53\ncg2,coding,MYC\n")
    with pytest.raises(UserError, match="Head that column `gene`"):
        describe_features(pd.Index(["cg1", "cg2"]), tmp_path / "map.csv")


@pytest.mark.parametrize(
    "text", ["G1\nG2\n", '"","x"\n"1","G1"\n"2","G2"\n', '"x"\n"1" "G1"\n"2" "G2"\n', ",0\n0,G1\n1,G2"]
)
def test_a_list_of_features_as_r_and_pandas_write_it(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    assert GENES[is_listed(GENES, tmp_path / "list.csv")].tolist() == ["G1", "G2"]
