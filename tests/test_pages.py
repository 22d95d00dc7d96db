import pandas as pd

from omistrat.catalog.antibodies import antibody_genes
from omistrat.report.findings import subtype_findings
from omistrat.report.panel_findings import model_findings
from omistrat.report.privacy import Pseudonymizer
from omistrat.report.style import feature_labels


def test_null_results_are_said_plainly_and_first():
    summary = {"k": 2, "k_chosen_by": "mixture", "k_is_max_k": True, "sizes": [60, 40], "stability": 0.99}
    summary |= {"supported": False, "groups": [[1, 2]], "follows": ["plate"], "logrank_p": 0.4}
    boundaries = pd.DataFrame({"subtype_a": [1], "subtype_b": 2, "verdict": "unstable"})
    assert [
        finding.headline for finding in subtype_findings(summary, boundaries, {"batch": [], "correct_for": []})
    ] == [
        "No gap was found: subtypes 1 and 2 shade into each other.",
        "The cut 1 | 2 does not repeat.",
        "2 was the largest k tried.",
        "The subtypes follow “plate”.",
        "The subtypes show no clear difference in survival.",
    ]
    performance = pd.DataFrame(
        {"model": ["clinical", "panel", "clinical+panel"], "c_index": 0.55, "ci_low": 0.49, "ci_high": 0.6}
    )
    findings = model_findings(
        performance.assign(
            gain=0.02,
            complete_gain=None,
            gain_ci_low=-0.01,
            gain_ci_high=0.05,
            adds=False,
            events_needed=450,
            predicts=False,
            is_borderline=False,
        ),
        pd.DataFrame(columns=["model", "is_required", "gain_ci_low"]),
        "panel",
        ["age", "stage"],
    )
    assert [finding.headline for finding in findings] == [
        "The panel alone does not clearly predict survival.",
        "The panel does not clearly add to age and stage.",
    ]
    assert findings[1].detail.endswith("It would take about 450 events to show a gain of 0.03.")


def test_a_label_never_cuts_a_gene():
    table = pd.DataFrame({"feature": ["cg01", "TP53"], "gene": ["LOC100129034,IGF2BP1,IGF2", "TP53"]})
    assert feature_labels(table) == ["LOC100129034 +2 (cg01)", "TP53"]


def test_antibodies_have_genes_and_gene_symbols_keep_theirs():
    names = ["Akt_pS473-R-V", "ER-alpha", "Caspase-7_cleavedD198", "PDK1_pS241", "GATA3-M-V"]
    assert antibody_genes(names) == ["AKT1,AKT2,AKT3", "ESR1", "CASP7", "PDPK1", "GATA3"]
    assert antibody_genes(["PDK1", "TP53", "ESR1", "MYC", "EGFR", "KRAS"]) is None


def test_every_real_antibody_names_a_real_gene(real_data):
    known = set(pd.read_csv(next(real_data.glob("xena/gdc/download/gencode*")), sep="\t")["gene"])
    names = pd.read_csv(real_data / "cohorts/UCEC/protein.tsv.gz", sep="\t", usecols=[0]).iloc[:, 0]
    assert {gene for genes in antibody_genes(names) for gene in genes.split(",")} - known <= {"XPB1"}  # TCGA's typo


def test_patients_become_numbers_in_rows_and_in_columns():
    latent = pd.DataFrame({"patient": ["Ann", "Bob", "2"], "latent_1": [3, 1, 2]})
    conceal = Pseudonymizer(latent)
    assert conceal(latent).to_dict("list") == {"point": [1, 2, 3], "latent_1": [1, 2, 3]}
    wide = conceal(pd.DataFrame({"gene": ["A"], "Ann": 0.1, "Bob": 0.2, "2": 0.3}))
    assert wide.iloc[0].to_dict() == {"gene": "A", "point 1": 0.2, "point 2": 0.3, "point 3": 0.1}
