"""Training on a GPU beside one CPU core: `python -m benchmarks.gpu`."""

import time

import numpy as np
import torch
import yaml
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import HERE
from omistrat.runtime.threads import single_threaded
from omistrat.settings import Vae
from omistrat.subtypes.clustering import solve
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.partitioners import partitioner
from omistrat.subtypes.row_space import fit_row_space
from omistrat.subtypes.training import train_group

DEVICES = ["cuda", "cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]  # a first run also loads the kernels
PATIENTS, FEATURES, SUBTYPES = 866, (20_000, 20_000), 4
STRIVE = yaml.safe_load((HERE.parent / "config/papers/strive.yaml").read_text())["subtypes"]["vae"]
NETWORKS = {
    "default": Vae(),
    "default, one group": Vae(group=Vae().members),
    "STRIVE, 20 epochs": Vae(**STRIVE | {"members": 1, "training": STRIVE["training"] | {"epochs": 20}}),
}


def planted_spaces():
    rng, truth = np.random.default_rng(0), np.arange(PATIENTS) % SUBTYPES
    layers = (0.5 * rng.normal(size=(p, SUBTYPES))[:, truth] + rng.normal(size=(p, PATIENTS)) for p in FEATURES)
    return [fit_row_space([layer.astype(np.float32)], np.ones(PATIENTS, bool)) for layer in layers], truth


@single_threaded()
def main():
    spaces, truth = planted_spaces()
    for name, settings in NETWORKS.items():
        for device in DEVICES:
            started = time.perf_counter()
            groups = [train_group(spaces, settings, 1, torch.device(device), g) for g in range(settings.groups)]
            seconds = time.perf_counter() - started
            found = solve(partitioner(Ensemble.combine(groups), "consensus"), [SUBTYPES], 2, 1).labels[SUBTYPES]
            print(f"{name}\t{device}\t{seconds:.1f} s\tARI {adjusted_rand_score(truth, found):.3f}", flush=True)


if __name__ == "__main__":
    main()
