"""Random streams that depend on the run's seed and on what is drawn, never on what ran before."""

import hashlib

import numpy as np


def derive_seed(seed: int, *identity: str | int) -> int:
    text = "\0".join(map(str, (seed, *identity)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")


def generator(seed: int, *identity: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *identity))
