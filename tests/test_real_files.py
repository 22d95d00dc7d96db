"""The readers on files as UCSC Xena and the annotation sources wrote them."""

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from omistrat.biology.enrichment import panel_enrichment
from omistrat.biology.resources import Resources, symbols
from omistrat.catalog.xena import TCGA_CODES
from omistrat.config.files import ClinicalColumns, LayerReading, Source
from omistrat.config.loading import load_config
from omistrat.data.intake import LayerSource
from omistrat.data.layer_import import import_layer
from omistrat.data.probe_maps import read_probe_map
from omistrat.data.samples import match_samples
from omistrat.formats.matrix_files import open_matrix
from omistrat.formats.text import read_cells
from omistrat.settings import Biology
from project import ROOT
from support import read_clinical

ALL_TCGA = load_config({"cohorts": {code: {"tcga": code} for code in TCGA_CODES}})


def test_every_preset_names_data_sets_that_exist(real_data):
    catalogue = pd.read_csv(real_data / "xena/catalogue.tsv", sep="\t")
    hubs = catalogue["XenaHosts"].str.extract(r"//(\w+)\.")[0]
    counts = dict(zip(zip(hubs, catalogue["XenaDatasets"], strict=True), catalogue["SampleCount"], strict=True))
    maps = set(zip(hubs, catalogue["ProbeMap"], strict=True))
    papers = [load_config(yaml.safe_load(path.read_text())) for path in ROOT.glob("config/papers/*.yaml")]
    assert len(TCGA_CODES) == 33
    for cohort in (cohort for config in (ALL_TCGA, *papers) for cohort in config.cohorts.values()):
        for source in (cohort.clinical, *cohort.layers.values()):
            assert counts[source.xena.hub, source.xena.dataset] >= 36
            assert all((part.xena.hub, part.xena.dataset) in maps for _, part in source if isinstance(part, Source))


def test_every_tcga_cohort_has_its_covariates_and_enough_events(real_data):
    table = real_data / "xena/pancanatlas/download/Survival_SupplementalTable_S1_20171025_xena_sp.gz"
    for code, cohort in ALL_TCGA.cohorts.items():
        clinical = read_clinical(table, cohort.matching.columns, cohort.sample_types)
        assert (clinical.covariates.dtypes == "float64").all() and clinical.covariates.notna().mean().min() > 0.8, code
        assert clinical.y()["event"].sum() >= 10, code


def test_every_xena_file_reads_as_pandas_reads_it(real_data):
    files = [path for path in (real_data / "xena").glob("*/download/**/*") if path.is_file()]
    assert len(files) >= 20
    for path in files:
        expected = pd.read_csv(path, sep="\t", low_memory=False, index_col=0)
        if path.name.startswith(("Gistic", "RPPA", "miRNA")):
            used = match_samples(open_matrix(path), None).query("skipped == ''")
            source = LayerSource(open_matrix(path), LayerReading(kind="other"))
            layer = import_layer(source, used, pd.Index(used["patient"]))
            assert used["sample"].str.endswith("-01").all()
            assert_allclose(np.concatenate(list(layer.matrix.blocks())), expected[used["sample"]], rtol=1e-6)
        elif "chrom" in expected:
            assert read_probe_map(path).index.tolist() == expected.index.tolist()
        else:
            assert read_cells(path).shape == (len(expected), expected.shape[1] + 1), path
        if "OS.time" in expected and "_PATIENT" in expected:
            outcome = read_clinical(path, ClinicalColumns()).outcome
            assert len(outcome) > 0.9 * expected["_PATIENT"].nunique()
            assert_allclose(outcome["time"], expected.groupby("_PATIENT")["OS.time"].first()[outcome.index])


@pytest.fixture(scope="module")
def resources(real_data):
    files = {
        "gene_sets.kegg": "kegg_2016.gmt",
        "gene_sets.go": "go_bp_2021.gmt",
        "gene_sets.reactome": "reactome_2016.gmt",
    }
    files |= {
        "mirna_targets": "mirtarbase_strong.tsv.gz",
        "mirna_diseases": "hmdd.tsv.gz",
        "mirna_names": "mirbase_names.tsv",
    }
    return Resources.read({key: real_data / "annotation" / name for key, name in files.items()})


def test_real_annotation_is_understood(resources):
    assert resources.names.current("MIMAT0000076") == resources.names.current("hsa-miR-21") == "hsa-miR-21-5p"
    assert "PTEN" in resources.names.targets(pd.Index(["hsa-mir-21"]), resources.targets)[0]
    assert "MGMT" in resources.gene_sets["reactome"]["DNA Damage Reversal_Homo sapiens_R-HSA-73942"]
    assert len(resources.diseases) > 10_000


@pytest.mark.parametrize("kind", ["mirna", "cpg", "cnv"])
def test_random_panels_are_rarely_enriched_and_a_planted_one_is(real_data, resources, kind):
    rng, library = np.random.default_rng(0), resources.gene_sets["kegg"]
    if kind == "mirna":
        mirnas = pd.read_csv(real_data / "cohorts/BRCA/mirna.tsv.gz", sep="\t", index_col=0)
        genes = resources.names.targets(mirnas.index[(mirnas > 0).mean(axis=1) > 0.5], resources.targets)
    elif kind == "cpg":
        genes = (
            read_probe_map(real_data / "xena/gdc/download/illuminaMethyl27_hg38_GDC")["gene"]
            .sample(2000, random_state=0)
            .map(symbols)
            .tolist()
        )
    else:
        calls = pd.read_csv(real_data / "cohorts/CESC/cnv.tsv.gz", sep="\t", index_col=0)
        genes = [set(names) for names in calls.groupby(pd.util.hash_pandas_object(calls, index=False)).groups.values()]

    def test(rows):
        return panel_enrichment(genes, np.zeros(len(genes)), np.isin(np.arange(len(genes)), rows), library, Biology())

    tables = [test(rng.choice(len(genes), 10, replace=False)) for _ in range(30)]
    assert sum((table["q"] < 0.05).any() for table in tables) <= 3
    term = next(name for name in library if name.startswith("Cell cycle"))
    planted = np.argsort([-len(library[term] & set(targets)) / (len(targets) + 3) for targets in genes])[:10]
    assert test(planted).set_index("term").loc[term, "q"] < 0.05
