"""Writes scikit-survival's, dcurves' and GSEApy's answers. Run it in this folder, after make_reference.R."""

import json
from pathlib import Path

import dcurves
import gseapy
import numpy as np
import pandas as pd
from sksurv import metrics
from sksurv.util import Surv

data = pd.read_csv("survival_data.tsv", sep="\t")
y, risk, times = Surv.from_arrays(data["event"], data["time"]), data["x1"].round(1).to_numpy(), np.arange(2.0, 15)
survival = np.exp(-np.outer(np.exp(0.8 * risk), times / 10))
ranking = pd.Series(np.sin(np.arange(300) ** 2.0), [f"G{i}" for i in range(300)])
sets = {f"step {step}": list(ranking.sort_values().index[start::step][:25]) for start, step in enumerate((2, 7, 11))}
sets["top"] = list(ranking.nlargest(60).index[::3])
scores = gseapy.prerank(ranking, sets, permutation_num=10, min_size=5).res2d.set_index("Term")["ES"]
chances = data[["time", "event"]].assign(model=1 - survival[:, 4])
curve = dcurves.dca(chances, "event", ["model"], np.arange(1, 9) / 10, time=times[4], time_to_outcome_col="time")
answers = {
    "net_benefit": curve.query("model == 'model'")["net_benefit"].tolist(),
    "uno_c": metrics.concordance_index_ipcw(y, y, risk, tau=15)[0],
    "dynamic_auc": metrics.cumulative_dynamic_auc(y, y, risk, times)[0].tolist(),
    "integrated_brier": metrics.integrated_brier_score(y, y, survival, times),
    "gene_sets": sets,
    "enrichment_scores": scores.astype(float).to_dict(),
}
Path("python_oracles.json").write_text(json.dumps(answers) + "\n")
