"""`python -m benchmarks [NAME...]` times omistrat beside its peers and updates results.tsv."""

import os
import sys

from omistrat.workflow.job_environment import ONE_THREAD

# Before NumPy loads. The others are read by peers and progress bars.
os.environ.update(ONE_THREAD | dict.fromkeys(["RAYON_NUM_THREADS", "RF_CORES", "MC_CORES", "TQDM_DISABLE"], "1"))

import pandas as pd

from benchmarks import end_to_end, explanations, formats, survival, vae
from benchmarks.harness import HERE

BENCHMARKS = [
    *(vae.vae, end_to_end.subtypes, survival.forest, survival.vote, survival.cox_screen, survival.elastic_net),
    *(
        survival.boosting,
        explanations.signatures,
        explanations.pfi,
        end_to_end.read,
        formats.formats,
        end_to_end.two_cores,
    ),
]

if __name__ == "__main__":
    by_name, path = {benchmark.__name__: benchmark for benchmark in BENCHMARKS}, HERE / "results.tsv"
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        rows = pd.DataFrame(by_name[name]())
        table = pd.concat([pd.read_csv(path, sep="\t").query("name != @name"), rows]) if path.exists() else rows
        table = table.sort_values("name", key=lambda names: names.map(list(by_name).index), kind="stable")
        table.to_csv(path, sep="\t", index=False, float_format="%.3g")
