"""`python -m benchmarks.studies FOLDER [scale]` pools real studies beside a peer; or times simulated ones."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.cohorts import REAL, real_studies
from benchmarks.harness import by_rule, run_workflow, store
from omistrat.config import Simulation
from omistrat.data.simulate_studies import SimulatedStudies
from omistrat.panels.by_study import DIFFERENCE, concordance_in_study, with_summary_of_studies
from omistrat.survival.across_studies import LEFT_OUT
from omistrat.survival.likelihood import expected_events
from omistrat.survival.outcome import make_outcome

PEER, PEER_GENES = "meta-analysis of 30 genes", 30


def read(path):
    return pd.read_csv(path, sep="\t", dtype={"patient": str})


def meta_analysis_risks(cancer, patients):
    """By study: the risks from the genes with the largest summed Cox score statistics in the others; and outcomes."""
    z_scores, outcomes, scores, variances = {}, {}, {}, {}
    for study, own in patients.groupby("study")["patient"]:
        folder = REAL / "studies" / cancer / study
        values = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0).T.loc[own]
        clinical = read(folder / "clinical.tsv").set_index("patient").loc[own]
        z_scores[study] = z = ((values - values.mean()) / values.std()).clip(-5, 5).fillna(0)
        outcomes[study] = y = make_outcome(clinical["OS.time"], clinical["OS"])
        expected = expected_events(y, np.zeros(len(y)))
        scores[study], variances[study] = (y["event"] - expected) @ z, expected @ z**2
    scores, variances = (pd.DataFrame(table).dropna() for table in (scores, variances))  # the genes that all have
    for study, z in z_scores.items():
        pooled = scores.drop(columns=study).sum(axis=1) / variances.drop(columns=study).sum(axis=1) ** 0.5
        top = pooled[pooled.abs().nlargest(PEER_GENES).index]
        yield study, (z[top.index] @ top).to_numpy(), outcomes[study]


def against_the_peer(cancer, results):
    """On the same patients, so without the copies of tumours."""
    ours = read(results / "panels/predictions.tsv").query("model == 'panel'")
    tables = [
        concordance_in_study({"panel": ours["risk"][ours["study"] == study].to_numpy()}, {PEER: risk}, y, 1).assign(
            study=study
        )
        for study, risk, y in meta_analysis_risks(cancer, ours)
    ]
    return with_summary_of_studies(pd.concat(tables).assign(role=LEFT_OUT)).query("model == @PEER")


def real(folder):
    cohorts = {
        cancer + suffix: {
            "studies": real_studies(cancer, covariates),
            "panels": {"compare": {path.stem: str(path) for path in sorted(REAL.glob(f"signatures/{cancer}_*.tsv"))}},
        }
        for cancer in ("breast", "ovarian")
        for suffix, covariates in {"": [], "_with_covariates": ["age", "stage", "grade"]}.items()
    }
    run_workflow(folder, {"cohorts": cohorts})
    panels, subtypes = {}, {}
    for name in cohorts:
        cancer, results = name.partition("_")[0], folder / "results" / name
        table = pd.concat([read(results / "panels/studies.tsv"), against_the_peer(cancer, results)])
        means = table.query("study != 'all'").groupby("model")["c_index"].mean().rename("mean")
        summary = table.query("study == 'all'").set_index("model").join(means)
        panels[name] = summary[["mean", "c_index", "ci_low", "ci_high", *DIFFERENCE]]
        labels = pd.concat(
            read(path).assign(study=path.parent.name) for path in REAL.glob(f"studies/{cancer}/*/clinical.tsv")
        )
        calls = read(results / "subtypes/assignments.tsv").merge(
            labels, on=["study", "patient"], suffixes=("", "_published")
        )
        known = calls.dropna(subset="subtype_published")
        subtypes[name] = {
            "NMI with the study": normalized_mutual_info_score(calls["study"], calls["subtype"]),
            "NMI with the published labels": normalized_mutual_info_score(known["subtype_published"], known["subtype"]),
            "copies": len(read(results / "data/duplicates.tsv")),
        }
    store("studies_panels", pd.concat(panels, names=["cohort"]))
    store("studies_subtypes", pd.DataFrame(subtypes))


def scale(folder):
    totals = {}
    for count in (2, 20):
        own = folder / f"{count}_studies"
        studies = SimulatedStudies(Simulation(patients=200, features={"expression": 20_000}), count).write(own)
        seconds = run_workflow(own, {"cohorts": {"pooled": {"studies": studies}}})
        print((table := by_rule(own / "results")).to_string(float_format="%.0f"))
        totals[f"{count} studies"] = {"seconds": seconds, "peak_mb": table.loc["(all)", "peak_mb"]}
    store("studies_scale", pd.DataFrame(totals))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["scale"]):
        sys.exit(__doc__)
    (scale if sys.argv[2:] else real)(Path(sys.argv[1]).resolve())
