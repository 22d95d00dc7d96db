"""Timings that start from files."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.accuracy import PANEL_COHORTS, SUBTYPE_COHORTS
from benchmarks.cohorts import REAL, cohort_in, read_real, real_cohort, simulated_files
from benchmarks.harness import in_python, row, run_workflow
from benchmarks.subtype_peers import mofa_on
from omistrat.config import Simulation
from omistrat.data.simulate import SimulatedCohort
from omistrat.data.tables import read_tsv

READ_OURS = """
import pandas as pd
from omistrat.config.files import LayerReading
from omistrat.data.intake import LayerSource
from omistrat.data.layer_import import import_values
from omistrat.data.samples import match_samples
from omistrat.formats.matrix_files import open_matrix
layer = LayerSource(open_matrix(source), LayerReading(kind="methylation"))
used = match_samples(layer.file, None).query("skipped == ''")
import_values(layer, used, pd.Index(used["patient"]), None, target, target.with_suffix(".converted"), threads=2)
"""
READ_PANDAS = "import pandas as pd; pd.read_csv(source, sep='\\t', index_col=0)"


def _mofa(paths, k):
    frames = [pd.read_csv(path, sep="\t", index_col=0).T.rename(lambda sample: sample[:12]) for path in paths]
    patients = sorted(set.intersection(*(set(frame.index) for frame in frames)))
    views = [frame[~frame.index.duplicated()].loc[patients] for frame in frames]
    views = [((view - view.mean()) / view.std()).dropna(axis=1, how="all") for view in views]
    return mofa_on(views, k)


def _subtype_inputs(folder):
    if REAL is not None:
        for name, (k, layers) in SUBTYPE_COHORTS.items():
            yield name, real_cohort(name, layers), k, read_real(name, "clinical.tsv")["subtype"]
        return
    simulated = SimulatedCohort(Simulation(patients=500, features={"expression": 6000, "methylation": 6000}))
    simulated.write(folder)
    yield "simulated", cohort_in(folder, simulated.settings.features), 4, simulated.clinical["planted_subtype"]


def subtypes():
    """Ours is `omistrat run` on one core, start-up included; the peer runs on one thread of this process."""
    with TemporaryDirectory() as scratch:
        for name, cohort, k, known in _subtype_inputs(Path(scratch)):
            target, paths = (
                f"results/{name}/subtypes/assignments.tsv",
                [layer["path"] for layer in cohort["layers"].values()],
            )
            ours = run_workflow(
                Path(scratch), {"cohorts": {name: cohort}, "subtypes": {"k": k}}, target, "--cores", "1"
            )
            theirs, their_labels = in_python(lambda paths=paths, k=k: _mofa(paths, k))
            found = pd.DataFrame(
                {"ours": read_tsv(Path(scratch, target)).set_index("patient")["subtype"], "theirs": their_labels}
            )
            pairs = (pd.concat([labels, known], axis=1).dropna() for _, labels in found.items())
            scores = [normalized_mutual_info_score(*pair.astype(str).to_numpy().T) for pair in pairs]
            yield row("subtypes", name, "mofapy2", ours, theirs, "NMI {:.2f} against {:.2f}".format(*scores))


def _read(code, source):
    with TemporaryDirectory() as scratch:
        before = f"from pathlib import Path; source, target = Path({str(source)!r}), Path({scratch!r}, 'matrix')\n"
        after = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
        started = time.perf_counter()
        peak = subprocess.check_output([sys.executable, "-c", before + code + after])
        return time.perf_counter() - started, int(peak) / 1e6


def read():
    """On two cores, imports included. Ours also writes the stored layer."""
    source = simulated_files("brca") / "methylation.tsv.gz"
    (ours, memory), (theirs, their_memory) = _read(READ_OURS, source), _read(READ_PANDAS, source)
    yield row(
        "read",
        "gzipped 486427 x 907",
        "pandas.read_csv",
        ours,
        theirs,
        f"peak {memory:.1f} GB against {their_memory:.1f} GB",
    )


def two_cores():
    cohorts = {"simulated 300 patients, effort quick": {"simulate": {}, "effort": "quick"}}
    if REAL is not None:
        cohorts["CESC, effort standard"] = real_cohort("CESC", PANEL_COHORTS["CESC"])
    for given, cohort in cohorts.items():
        seconds = []
        for cores in ("2", "1"):  # two first, so that any compiling counts against them
            with TemporaryDirectory() as scratch:
                seconds.append(run_workflow(Path(scratch), {"cohorts": {"timed": cohort}}, "--cores", cores))
        yield row("two_cores", given, "one core", *seconds)
