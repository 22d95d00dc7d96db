"""`python -m benchmarks.accuracy MEASURE FOLDER` measures accuracy on the real cohorts.

MEASURE is panels, prism_panels, subtypes, subtype_peers, tuned_subtypes or prediction.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, normalized_mutual_info_score

from benchmarks.cohorts import REAL, layers_of, read_real, real_cohort, whole_cohort
from benchmarks.harness import OMISTRAT, run_workflow, store
from benchmarks.simple_peers import late_fusion_c_index
from benchmarks.subtype_peers import SUBTYPE_PEERS
from omistrat.data.probe_maps import read_probe_map
from omistrat.data.tables import read_tsv
from omistrat.subtypes.clustering import relabel

TCGA = ["ACC", "BLCA", "BRCA", "CESC", "COADREAD", "HNSC", "LUAD", "OV", "PAAD", "SARC", "STAD", "UCEC"]
PANEL_COHORTS = {
    "BRCA": ["expression", "methylation", "mirna", "cnv"],
    "OV": ["expression", "mirna", "cnv"],
    "CESC": ["methylation", "mirna", "cnv"],
    "UCEC": ["mirna", "cnv", "protein"],
}
SUBTYPE_COHORTS = {
    "BRCA": (5, ["expression", "methylation"]),
    "OV": (4, PANEL_COHORTS["OV"]),
    "UCEC": (4, PANEL_COHORTS["UCEC"]),
}


def _subtypes(folder, name, k=None):
    table = read_tsv(folder / "results" / name / f"subtypes/assignments{'_by_k' if k else ''}.tsv")
    return (table[table["k"] == k] if k else table).set_index("patient")["subtype"]


def _frames(name):
    return {layer: read_real(name, f"{layer}.tsv.gz").T for layer in layers_of(name)}


def _c_indices(folder, cohorts):
    run_workflow(folder, {"cohorts": cohorts}, "panels")
    scores = {}
    for name in cohorts:
        performance, overlap, panels = (
            read_tsv(folder / "results" / name / f"panels/{table}.tsv")
            for table in ("performance", "overlap", "fold_panels")
        )
        overlaps = overlap.set_index("outcomes")["jaccard"].add_prefix("overlap, ")
        scores[name] = pd.concat([performance.set_index("model")["c_index"], overlaps])
        scores[name]["size"] = panels.groupby(["repeat", "fold"]).size().mean()
    return pd.DataFrame(scores)


def panels(folder):
    table = _c_indices(folder, {name: whole_cohort(name) for name in TCGA})
    table.loc["late-fusion ridge, with clinical"] = [
        late_fusion_c_index(_frames(name), read_real(name, "clinical.tsv"), read_real(name, "folds.tsv"))
        for name in TCGA
    ]
    return table


def prism_panels(folder):
    return _c_indices(folder, {name: real_cohort(name, layers) for name, layers in PANEL_COHORTS.items()})


def _published():
    labels = {name: read_real(name, "clinical.tsv").get("subtype") for name in TCGA}
    return {name: known for name, known in labels.items() if known is not None}


def subtypes(folder):
    """In every cohort that has published subtypes, with all its layers."""
    return _agreement(folder, {name: (known.nunique(), whole_cohort(name)) for name, known in _published().items()})


def subtype_peers(folder):
    """Their NMI at the published k, in the same patients."""
    scores = {}
    for name, labels in _published().items():
        layers = _frames(name)
        patients = labels.index[sum(labels.index.isin(values.index) for values in layers.values()) >= 2]
        known = labels[patients].dropna()
        scores[name] = {
            peer.__name__: normalized_mutual_info_score(known, peer(layers, patients, labels.nunique())[known.index])
            for peer in SUBTYPE_PEERS
        }
    return pd.DataFrame(scores)


def tuned_subtypes(folder):
    return _agreement(folder, {name: (k, real_cohort(name, layers)) for name, (k, layers) in SUBTYPE_COHORTS.items()})


def _agreement(folder, described):
    """`described` holds each cohort's published k and its config. A run tries every k, and chooses its own."""
    cohorts = {f"{name}-{seed}": cohort | {"seed": seed} for name, (_, cohort) in described.items() for seed in (1, 2)}
    run_workflow(folder, {"cohorts": cohorts}, *(f"results/{name}/subtypes/assignments.tsv" for name in cohorts))
    scores = {}
    for name, (k, _) in described.items():
        own, at_k = ([_subtypes(folder, f"{name}-{seed}", wanted) for seed in (1, 2)] for wanted in (None, k))
        known = read_real(name, "clinical.tsv")["subtype"].reindex(own[0].index).dropna()
        scores[name] = {
            "published k": k,
            "ARI between seeds": adjusted_rand_score(*at_k),
            "NMI": np.mean([normalized_mutual_info_score(known, run[known.index]) for run in at_k]),
            "AMI": np.mean([adjusted_mutual_info_score(known, run[known.index]) for run in at_k]),
            "own k": np.mean([run.max() for run in own]),
            "ARI between seeds, own k": adjusted_rand_score(*own),
            "AMI, own k": np.mean([adjusted_mutual_info_score(known, run[known.index]) for run in own]),
        }
    return pd.DataFrame(scores)


def prediction(folder):
    """A fifth of BRCA held out, against a fit on all; and a TCGA OV model in GSE51088."""
    folder.mkdir(parents=True, exist_ok=True)
    k, layers = SUBTYPE_COHORTS["BRCA"]
    clinical, brca = (
        read_real("BRCA", "clinical.tsv"),
        real_cohort("BRCA", layers) | {"subtypes": {"k": k}, "panels": {"enabled": False}},
    )
    held_out = clinical.sample(frac=0.2, random_state=1).index
    clinical.drop(held_out).to_csv(folder / "four_fifths.tsv", sep="\t")
    probe_map = REAL / "xena/gdc/download/gencode.v36.annotation.gtf.gene.probemap"
    genes = read_probe_map(probe_map)["gene"]
    (folder / "shared_genes.txt").write_text(
        "\n".join(genes.index[genes.isin(read_real("GSE51088", "expression.tsv.gz").index)])
    )
    ovarian = real_cohort("OV", ["expression"]) | {"folds": None, "panels": {"repeats": 1}}
    ovarian["layers"]["expression"] |= {"probe_map": str(probe_map), "keep_features": "shared_genes.txt"}
    cohorts = {"all": brca, "part": brca | {"clinical": {"path": "four_fifths.tsv"}}, "OV": ovarian}
    run_workflow(
        folder, {"cohorts": cohorts}, "results/all/subtypes/assignments.tsv", "results/part/model", "results/OV/model"
    )

    external = real_cohort("GSE51088", ["expression"]) | {"folds": None}
    external["clinical"] |= {"covariates": ["age_at_initial_pathologic_diagnosis", "tumorstage"], "batch": []}
    (folder / "external.yaml").write_text(yaml.safe_dump({"cohorts": {"GSE51088": external}}))
    predict = [OMISTRAT, "predict"]
    subprocess.run(
        [*predict, "results/OV/model", "--configfile", "external.yaml", "--standardise", "--out", "external.tsv"],
        cwd=folder,
        check=True,
    )
    given = [f"--layer={name}={layer['path']}" for name, layer in brca["layers"].items()]
    subprocess.run([*predict, "results/part/model", *given, "--out", "brca.tsv"], cwd=folder, check=True)

    calls, full, part = (
        read_tsv(folder / "brca.tsv").set_index("patient")["subtype"],
        _subtypes(folder, "all"),
        _subtypes(folder, "part"),
    )
    called = calls[full.index].dropna().astype(int)
    renamed = pd.Series(relabel(called.to_numpy(), full[called.index].to_numpy()), called.index).reindex(full.index)
    scores = {"training patients get their own subtype": (calls[part.index] == part).mean()}
    scores["held-out patients without a subtype"] = renamed.drop(part.index).isna().mean()
    scores["held-out calls agree with a full fit"] = (renamed == full).drop(part.index).mean()
    in_gse51088 = read_tsv(folder / "external.validation.tsv").set_index("model")
    for column in ("c_index", "ci_low", "ci_high"):
        scores |= in_gse51088[column].add_prefix(f"GSE51088, {column} of ").to_dict()
    return pd.DataFrame({"value": scores})


if __name__ == "__main__":
    if REAL is None or len(sys.argv) != 3:
        sys.exit(f"{__doc__}\nOMISTRAT_TEST_DATA must name their folder.")
    measures = {
        each.__name__: each for each in (panels, prism_panels, subtypes, subtype_peers, tuned_subtypes, prediction)
    }
    table = measures[sys.argv[1]](Path(sys.argv[2]).resolve())
    store(sys.argv[1], table.assign(mean=table.mean(axis=1)) if table.shape[1] > 1 else table)
