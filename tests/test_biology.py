import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from omistrat.biology import overlap, resources
from omistrat.biology.candidates import chance_of_reaching
from omistrat.biology.enrichment import hypergeometric_tail, panel_enrichment
from omistrat.biology.gsea import gsea
from omistrat.biology.mirna import MirnaNames
from omistrat.config.annotation import resources_for
from omistrat.config.loading import load_config
from omistrat.settings import Biology
from support import REFERENCE

GFF = """##gff-version 3
chr9\t.\tmiRNA_primary_transcript\t1\t2\t.\t+\t.\tID=MI1;Alias=MI1;Name=hsa-let-7a-1
chr9\t.\tmiRNA\t1\t2\t.\t+\t.\tID=MIMAT62_1;Alias=MIMAT62;Name=hsa-let-7a-5p;Derives_from=MI1
chr9\t.\tmiRNA\t1\t2\t.\t+\t.\tID=MIMAT81;Alias=MIMAT81;Name=hsa-let-7a-3p;Derives_from=MI1
"""
TARGETS = pd.DataFrame(
    {
        "mirna": ["hsa-let-7a-5p", "hsa-let-7a-3p", "hsa-let-7a-2-3p", "hsa-miR-21-5p", "hsa-miR-210-3p"],
        "gene": [*"ABCDE"],
    }
)


def test_live_formats_are_read(tmp_path):
    def written(content):
        (tmp_path / "download").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "download"

    assert resources.read_gmt(written("Set\t\ttp53,1.0\tHLA-A\t\n")) == {"Set": {"TP53", "HLA-A"}}
    mirtarbase = "miRTarBase ID,miRNA,Target Gene,Support Type\n1,hsa-miR-1,A,Functional MTI\n"
    mirtarbase += "2,mmu-miR-1,B,Functional MTI\n3,hsa-miR-1,C,Non-Functional MTI\n"
    assert resources.read_targets(written(mirtarbase)).to_numpy().tolist() == [["hsa-miR-1", "A"]]
    hmdd = 'code\tPMID\tmiRNA\tdisease\tdescription\nx\t1\thsa-mir-21\tSjögren\t"open\tquote\n'.encode("latin-1")
    assert resources.read_diseases(written(hmdd)).to_numpy().tolist() == [["hsa-mir-21", "Sjögren"]]
    for content in (GFF, ">cel-x MIMAT1 Worm\nUGA\n>hsa-let-7a-5p MIMAT62 Homo sapiens\nUGA\n"):
        assert resources.read_mirna_names(written(content)).current("MIMAT62") == "hsa-let-7a-5p"
    names = resources.read_mirna_names(written(GFF))
    assert names.targets(pd.Index(["MIMAT62", "hsa-miR-21"]), TARGETS) == [{"A"}, {"D"}]


def test_a_stem_loop_has_the_targets_of_its_own_strands():
    stem_loops = pd.Index(["hsa-let-7a-1", "hsa-mir-21", "hsa-mir-2"])
    assert MirnaNames([]).targets(stem_loops, TARGETS) == [{"A", "B"}, {"D"}, set()]


@given(st.integers(1, 20_000), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_the_hypergeometric_tail_equals_scipy(total, marked, drawn, reached):
    marked, drawn = round(marked * min(total, 500)), round(drawn * min(total, 800))
    fewest = max(0, marked + drawn - total)
    count = fewest + round(reached * (min(marked, drawn) - fewest))
    ours = hypergeometric_tail(np.array([count]), total, np.array([marked]), drawn)
    assert_allclose(ours, stats.hypergeom.sf(count - 1, total, marked, drawn), rtol=1e-8, atol=1e-250)


def test_with_one_gene_for_each_feature_the_calibrated_p_is_binomial():
    genes, in_panel = [{f"G{i}"} for i in range(200)], np.isin(np.arange(200), [0, 1, 2, 50, 60])
    library = {"set": frozenset(f"G{i}" for i in [*range(20), 999])}
    row = panel_enrichment(genes, np.zeros(200), in_panel, library, Biology()).iloc[0]
    assert (row["overlap"], row["term_size"], row["background"], row["genes"]) == (3, 20, 200, "G0,G1,G2")
    assert row["p"] == pytest.approx(stats.binom.sf(2, 5, 0.1))
    assert row["p_hypergeometric"] == pytest.approx(stats.fisher_exact([[3, 2], [17, 178]], "greater").pvalue)


def test_gsea_scores_equal_gseapy_and_p_values_are_uniform_on_noise():
    expected, rng = json.loads((REFERENCE / "python_oracles.json").read_text()), np.random.default_rng(0)
    ranking = pd.DataFrame({"query": np.sin(np.arange(300) ** 2.0)}, [f"G{i}" for i in range(300)])
    noise = {str(i): rng.choice(ranking.index, rng.integers(10, 60), replace=False) for i in range(400)}
    table = gsea(ranking, {"known": expected["gene_sets"], "noise": noise}, Biology(permutations=2000), 1).set_index(
        ["library", "term"]
    )
    assert table.loc["known", "es"].to_dict() == pytest.approx(expected["enrichment_scores"], rel=1e-6)
    assert table.loc[("known", "top"), "q"] < 0.01
    assert stats.kstest(table.loc["noise", "p"], "uniform").pvalue > 0.01


def test_chance_overlap_equals_the_mean_over_all_panels():
    items = pd.Series([{"a", "b"}, {"b"}, {"c"}, set()])
    candidates = pd.DataFrame({"layer": "x", "in_panel": [True, False, False, False]})
    reach = pd.concat(chance_of_reaching(candidates, items).assign(cohort=name) for name in "AB")
    row = overlap.overlaps(reach).iloc[0]
    assert (row["shared"], row["items"]) == (2, "a, b")
    assert row["expected"] == pytest.approx(np.mean([len(first & second) for first, second in product(items, items)]))


def test_only_tcga_cohorts_download_annotation_unasked():
    own = {"layers": {"m": {"kind": "mirna", "path": "m"}}, "clinical": {"path": "c"}}
    config = load_config({"cohorts": {"own": own, "tcga": {"tcga": "OV"}}})
    assert [len(resources_for(cohort, config.annotation)) for cohort in config.cohorts.values()] == [0, 6]
