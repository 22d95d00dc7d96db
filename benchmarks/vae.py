"""An epoch of STRIVE's network at the paper's size, in the row space and densely, on all cores. Needs 20 GB."""

import multiprocessing
import os
import resource
import time
from unittest.mock import patch

import numpy as np
import torch
import yaml

from benchmarks.harness import HERE, row
from omistrat.data.matrix import BLOCK
from omistrat.settings import Vae
from omistrat.subtypes.row_space import fit_row_space
from omistrat.subtypes.training import Objective, Trainer
from omistrat.workflow.job_environment import ALLOCATOR

PATIENTS, FEATURES = 866, (44_341, 300_402)
DENSE_STEPS = 2
SETTINGS = Vae(**yaml.safe_load((HERE.parent / "config/papers/strive.yaml").read_text())["subtypes"]["vae"])


def _trainer(objective):
    torch.set_num_threads(os.cpu_count())
    return Trainer(objective, 1, SETTINGS.network, SETTINGS.training, 1)


def _seconds(work, repeats):
    work()  # allocates the optimiser's state
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def _peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _in_row_space():
    rng, spaces = np.random.default_rng(0), []
    for features in FEATURES:
        blocks = (
            rng.standard_normal((min(BLOCK, features - s), PATIENTS), np.float32) for s in range(0, features, BLOCK)
        )
        spaces.append(fit_row_space(blocks, np.ones(PATIENTS, bool), os.cpu_count()))
    trainer = _trainer(Objective.of(spaces, SETTINGS.network.latent, SETTINGS.training, torch.device("cpu")))
    return _seconds(trainer.epoch, 5), _peak_gb()


def _densely():
    """The same network code and optimiser on the features themselves. A few steps are timed, and scaled to an epoch."""
    inputs = [torch.randn(PATIENTS, features) for features in FEATURES]
    trainer = _trainer(
        Objective(inputs, [1 / p for p in FEATURES], torch.ones(PATIENTS, 2), SETTINGS.training.kl_weight)
    )
    batch = torch.arange(PATIENTS // trainer.batches + 1)[None]
    return _seconds(lambda: trainer.step(batch), DENSE_STEPS) * trainer.batches, _peak_gb()


def vae():
    def apart(work):
        # Both sides get the allocator settings of the workflow's jobs, which only a new process reads.
        with patch.dict(os.environ, ALLOCATOR), multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply(work)

    (ours, memory), given = apart(_in_row_space), f"{PATIENTS} x {sum(FEATURES)}, all components"
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 22e9:
        yield row("vae", given, "dense torch, which needs 22 GB", ours, None)
        return
    theirs, their_memory = apart(_densely)
    yield row(
        "vae", given, "dense torch, fused Adam", ours, theirs, f"peak {memory:.1f} GB against {their_memory:.1f} GB"
    )
