"""Each format of matrix gives what its plain twin gives."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from downloads import ACCESSIONS, COUNTS, ENSEMBL, series_matrix, star_counts
from made_up import GENES, IDS, N, P, follow_up, log_values
from omistrat.data.probe_maps import read_probe_map
from omistrat.errors import UserError
from omistrat.formats import chunks, text
from omistrat.formats.matrix_files import open_matrix

VALUES = log_values()
LONG = VALUES.rename_axis(columns="sample").stack().rename("value").reset_index()
SALMON = {"Name": GENES, "Length": 900, "EffectiveLength": 750.5, "TPM": 1.5, "NumReads": None}
KALLISTO = {"target_id": GENES, "length": 900, "eff_length": 750.5, "est_counts": None, "tpm": 1.5}
RSEM = {"gene_id": GENES, "transcript_id(s)": "a,b", "length": 9.5, "expected_count": None, "TPM": 1.5, "FPKM": 2.5}


def same(found, expected):
    assert_frame_equal(found, expected, check_names=False, check_dtype=False, atol=1e-5)


def with_counts(columns, counts):
    return pd.DataFrame({name: counts.to_numpy() if cells is None else cells for name, cells in columns.items()})


PER_SAMPLE = {
    "s/{}/quant.sf": lambda counts: [with_counts(SALMON, counts)],
    "k/{}/abundance.tsv": lambda counts: [with_counts(KALLISTO, counts)],
    "r/{}.genes.results": lambda counts: [
        with_counts(RSEM, counts).sample(frac=1) if counts.name != "P000" else with_counts(RSEM, counts)
    ],
    "h/sample_{}_htseq.txt": lambda counts: [*counts.items(), ["__no_feature", 10**6], ["__ambiguous", 5]],
    "h/{}.old.txt": lambda counts: [*counts.items(), ["no_feature", 10**6]],
    "t/{}ReadsPerGene.out.tab": lambda counts: [
        ["N_unmapped", 9, 9, 9],
        *([gene, n, 0, 1] for gene, n in counts.items()),
    ],
    "f/{}.counts": lambda counts: [
        "# Program:featureCounts\n",
        with_counts({"Geneid": GENES, "Chr": 1, "Start": 5, "Length": 9, f"{counts.name}.bam": None}, counts),
    ],
}


@pytest.mark.parametrize("name", PER_SAMPLE)
def test_a_file_for_each_sample(study, name):
    for patient, counts in COUNTS.items():
        study.write(name.format(patient), *PER_SAMPLE[name](counts))
    same(study.layer(path=name.format("*")), study.layer(COUNTS))


def test_star_files_name_their_genes_and_offer_other_columns(study):
    for patient, counts in COUNTS.items():
        study.write(f"star/{patient}.star_gene_counts.tsv", *star_counts(counts))
    layer = study.layer(path="star/*.tsv")
    same(layer, study.layer(COUNTS.set_axis(ENSEMBL)))
    assert layer.attrs["genes"] == list(GENES)
    assert study.layer(path="star/*.tsv", column="tpm_unstranded").attrs["scale"] == "tpm"
    study.write("star/P007.star_gene_counts.tsv", *star_counts(COUNTS["P007"])[:-1], ["ENSG1", "A", "x", 1, 1, 1, 1])
    with pytest.raises(UserError, match=r"P007\.star.*cut short"):
        study.layer(path="star/*.tsv")


def test_a_tumour_and_a_normal_file_are_never_chosen_between(study):
    for patient, counts in COUNTS[IDS[:40]].items():
        for tissue in "TN":
            study.write(f"h/{patient}_{tissue}.txt", *counts.items())
    with pytest.raises(UserError, match="no sample matches"):
        study.layer(path="h/*.txt")
    assert study.layer(path="h/*_T.txt").shape == (P, 40)


@pytest.mark.parametrize("form", ["/data/{}.bam", "{}/Aligned.sortedByCoord.out.bam", r"C:\x\{}_S_trimmed.sorted.bam"])
def test_paths_as_sample_names(study, form):
    same(study.layer(COUNTS.rename(columns=form.format)), study.layer(COUNTS))


@pytest.mark.parametrize("order", [["sample", "gene", "value"], ["value", "gene", "sample"]])
@pytest.mark.parametrize("titles", [{}, {"sample": "Var2", "gene": "Var1", "value": "Freq"}])
@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_long_tables(study, order, titles, name):
    table = LONG[order].rename(columns=titles)
    table.to_parquet(study.folder / name) if name.endswith("parquet") else study.save(name, table)
    same(study.layer(path=name), VALUES)


def test_long_tables_with_gaps_repeats_and_several_values(study):
    study.write("long.tsv", LONG[1:].assign(tpm=2.0).rename(columns={"value": "logged"}))
    with pytest.raises(UserError, match=r"'logged', 'tpm'.*`column`"):
        study.layer(path="long.tsv")
    assert study.layer(path="long.tsv", column="logged").isna().to_numpy().sum() == 1
    namesake = LONG[LONG["gene"] == "G1"].assign(gene="G0")
    study.write("long.tsv", pd.concat([LONG, namesake, LONG[-1:]]))
    same(study.layer(path="long.tsv"), study.layer(pd.concat([VALUES, VALUES[1:2].rename({"G1": "G0"})])))
    study.write("long.tsv", pd.concat([LONG, namesake[:1]]))
    with pytest.raises(UserError, match="'G0', 'P000' have several rows"):
        study.layer(path="long.tsv")


def test_one_sample_with_descriptions_is_no_long_table(study):
    study.write("one.tsv", VALUES[["P000"]].assign(biotype=["a", "b", "c", "d"] * 50, symbol=GENES + "x"))
    assert open_matrix(study.folder / "one.tsv").columns == {1: "P000"}


@pytest.mark.parametrize("chunk", [50, 10**6])
def test_geo_series_matrix(study, monkeypatch, chunk):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk)
    values = VALUES.mask(VALUES > 11)
    study.write("gse.txt", *series_matrix(values, []))
    same(study.layer(path="gse.txt"), values)  # by the samples' titles
    study.save("clinical.tsv", follow_up().set_axis(ACCESSIONS))
    same(study.layer(path="gse.txt"), values.set_axis(ACCESSIONS, axis=1))
    with pytest.raises(UserError, match="cut short"):
        study.write("gse.txt", *series_matrix(values, [])[:-1]).layer(path="gse.txt")
    with pytest.raises(UserError, match="supplementary"):
        study.write("gse.txt", *series_matrix(values[:0], [])).layer(path="gse.txt")


def test_gct(study):
    about = [[f"note{number}", "na", *["x"] * N] for number in range(300)]
    body = VALUES.assign(score=0.5)[["score", *IDS]].to_csv(sep="\t", header=False)
    study.write("a.gct", "#1.3\n", [P, N, 1, 300], ["id", "score", *IDS], *about, body)
    same(study.layer(path="a.gct"), VALUES)
    table = VALUES.assign(Description=GENES).set_axis(ENSEMBL.rename("Name"))[["Description", *IDS]]
    assert study.write("b.gct", "#1.2\n", [P, N], table).layer(path="b.gct").attrs["genes"] == list(GENES)
    with pytest.raises(UserError, match="promises 200 rows"):
        study.write("b.gct", "#1.2\n", [P, N], table[:-1]).layer(path="b.gct")


def test_firehose(study):
    named = COUNTS.rename(lambda gene: f"{gene}|{gene[1:]}")
    rows = ([gene, *(cell for count in counts for cell in (count, 1e-5, "uc001"))] for gene, counts in named.iterrows())
    study.write(
        "f.txt",
        ["Hybridization REF", *IDS.repeat(3)],
        ["gene_id", *["raw_count", "scaled_estimate", "transcript_id"] * N],
        *rows,
    )
    layer = study.layer(path="f.txt")
    same(layer, study.layer(named))
    assert layer.attrs["genes"] == list(GENES)
    study.write(
        "f.txt",
        ["Hybridization REF", *IDS],
        ["Composite Element REF", *["log2 ratio"] * N],
        VALUES.to_csv(sep="\t", header=False),
    )
    same(study.layer(path="f.txt"), VALUES)


def test_maxquant(study):
    intensities = (2 ** (VALUES + 18)).round().mask(VALUES < 1, 0)
    about = pd.DataFrame(
        {"Protein IDs": [f"Q{n:05d};Q9" for n in range(P)], "Gene names": GENES, "Intensity": 7}, GENES
    )
    marks = {"Reverse": ["+"] + [""] * (P - 1), "Potential contaminant": ["", "+"] + [""] * (P - 2), "iBAQ peptides": 3}
    parts = [about, (intensities * 3).add_prefix("Intensity "), intensities.add_prefix("LFQ intensity ")]
    study.write("proteinGroups.txt", pd.concat(parts, axis=1).assign(**marks).reset_index(drop=True))
    layer = study.layer(path="proteinGroups.txt", kind="protein")
    same(layer, np.log2(intensities.where(intensities > 0)).set_axis(about["Protein IDs"])[2:])
    assert layer.attrs["genes"] == list(GENES[2:])
    assert layer.attrs["set_aside"] == {"decoys": 1, "contaminants": 1}


@given(st.integers(0, 10**6))
def test_segments_equal_the_mean_over_single_bases(study, seed):
    rng, rows, by_base = np.random.default_rng(seed), [], np.full((40, 2, 101), np.nan)
    for patient, chromosome in np.ndindex(40, 2):
        cuts = np.unique(rng.integers(1, 101, 6))
        for start, end in zip(cuts[:-1] + rng.integers(0, 2), cuts[1:] - 1, strict=True):
            if start <= end:
                rows.append([IDS[patient], ["chr2", "23"][chromosome], start, end, 9, level := round(rng.normal(), 3)])
                by_base[patient, chromosome, start : end + 1] = level
    study.write("a.seg", ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"], *rng.permutation(rows))
    study.write(
        "map.tsv", ["#id", "gene", "chrom", "chromStart", "chromEnd"], ["a", "A", 2, 10, 60], ["b", "B", "chrX", 50, 51]
    )
    expected = [pd.DataFrame(bases).mean(axis=1) for bases in (by_base[:, 0, 10:61], by_base[:, 1, 50:52])]
    found = study.layer(path="a.seg", kind="cnv", probe_map="map.tsv")
    np.testing.assert_allclose(found, np.array(expected)[:, IDS.get_indexer(found.columns)], atol=2e-6)


def test_segments_as_bins_from_a_file_for_each_sample(study):
    for patient, (first, second) in VALUES[:2].items():
        rows = [
            ["chr1", 0, 1_500_000, first],
            ["chr1", 1_500_001, 3_000_000, second],
            ["chrX", 2_000_001, 2_000_900, first],
        ]
        study.write(f"cns/{patient}.cns", ["chromosome", "start", "end", "log2"], *rows)
    layer = study.layer(path="cns/*.cns", kind="cnv")
    assert layer.index.tolist() == ["1:1-1000000", "1:1000001-2000000", "1:2000001-3000000", "X:2000001-3000000"]
    np.testing.assert_allclose(layer.iloc[1], VALUES[:2].mean(), atol=1e-5)


def test_a_manifest_is_read_without_its_preamble_and_controls(study):
    rows = "".join(f"cg{n:08d}_TC21,cg{n:08d},ACGT,chr{'X' if n else 1},A;A;B{n}\r\n" for n in range(300))
    head = "Illumina, Inc.,,,\r\n[Heading],,,,\r\n[Assay],,,,\r\nIlmnID,Name,SourceSeq,CHR,UCSC_RefGene_Name\r\n"
    table = read_probe_map(study.write("m.csv", head, rows, "[Controls],,,,\r\n27,STAINING,Red\r\n").folder / "m.csv")
    assert len(table) == 300 and table.iloc[-1].tolist() == ["A,B299", "X"]


def test_a_late_remark_is_no_feature(study):
    same(study.layer(VALUES.T.assign(Remarks=[""] * (N - 1) + ["redo"])), VALUES)


def test_a_row_of_missing_values_does_not_make_a_large_file_too_large(study, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 100_000)
    assert len(study.layer(VALUES.mask(np.broadcast_to(np.arange(P)[:, None] >= 190, VALUES.shape)))) == P


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\n1\t5\tx\n", "VCF.*vcf2maf"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "git lfs pull"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\xff"), "R object.*write.csv"),
        (b"$FL2@(#) IBM SPSS\xff", "SPSS"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nTP53\tP000\tSilent\n", "kind: mutation"),
    ],
)
def test_other_files_are_named_for_what_they_are(study, content, message):
    (study.folder / "other").write_bytes(content)
    with pytest.raises(UserError, match=message):
        study.layer(path="other")
