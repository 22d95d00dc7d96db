"""Timing, the peers' interpreters, and the inputs."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

HERE = Path(__file__).parent
PEERS = HERE.parent / ".peers"
OMISTRAT = Path(sys.executable).with_name("omistrat")
USAGE = re.compile(r"([\d.]+) CPU seconds, ([\d.]+) of them on start-up; peak memory (\d+) MB")
sys.path.append(str(PEERS / "python"))


def timed(work, repeats=3):
    """The shortest of a few runs, after one that loads any compiled code; and the result. Slow work runs once."""
    times = []
    while len(times) <= repeats and sum(times) < 3:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def row(name, given, peer, ours, theirs, note=""):
    """`theirs` is None for a missing peer."""
    ratio, note = (np.nan, "peer missing") if theirs is None else (theirs / ours, note)
    result = {
        "name": name,
        "input": given,
        "peer": peer,
        "ours_s": ours,
        "peer_s": theirs,
        "ratio": ratio,
        "note": note,
    }
    print(*(f"{value:.3g}" if isinstance(value, float) else value for value in result.values()), sep="\t", flush=True)
    return result


def store(name, table):
    """Prints a table, and keeps it as the source of the docs' figures."""
    print(table.round(3).to_string(), flush=True)
    table.round(3).to_csv(HERE / "measured" / f"{name}.tsv", sep="\t")


def in_r(task, package, **arrays):
    """Seconds that a task of peers.R took, without R's start-up or reading; and its result."""
    for rscript in filter(None, (shutil.which(PEERS / "r/bin/Rscript"), shutil.which("Rscript"))):
        with TemporaryDirectory() as folder:
            for name, values in arrays.items():
                values = np.asarray(values, float).reshape(len(values), -1)
                np.append(values.shape, values.ravel("F")).tofile(Path(folder, name))
            if subprocess.run([rscript, HERE / "peers.R", task, package, folder]).returncode == 0:
                seconds, *result = np.fromfile(Path(folder, "result"))
                return float(seconds), np.array(result)
    return None, None


def in_python(work):
    try:
        return timed(work)
    except ImportError:
        return None, None


def run_workflow(folder, config, *arguments, command=OMISTRAT):
    """Seconds for `omistrat run`, start to end."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    started = time.perf_counter()
    with (folder / "run.log").open("a") as log:
        subprocess.run(
            [command, "run", *arguments],
            cwd=folder,
            stdout=log,
            stderr=log,
            check=True,
        )
    return time.perf_counter() - started


def by_rule(results):
    """Wall time from Snakemake's benchmark files. The rest comes from the logs."""
    jobs = []
    for path in results.glob("*/benchmarks/**/*.tsv"):
        cohort, _, *job = path.relative_to(results).parts
        job = Path(*job).with_suffix(".log")
        sampled, log = pd.read_csv(path, sep="\t").iloc[0], (results / cohort / "logs" / job).read_text()
        jobs.append([Path(job.parts[0]).stem, sampled["s"], *map(float, USAGE.search(log).groups())])
    table = pd.DataFrame(jobs, columns=["rule", "wall_s", "cpu_s", "start_up_s", "peak_mb"]).assign(jobs=1)
    totals = dict.fromkeys(["jobs", "wall_s", "cpu_s", "start_up_s"], "sum") | {"peak_mb": "max"}
    table = pd.concat([table, table.assign(rule="(all)")]).groupby("rule").agg(totals)
    return table.sort_values("wall_s", ascending=False)
