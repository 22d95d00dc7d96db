from pathlib import Path

from omistrat.runtime.parallel import Workers
from omistrat.settings import Vae
from omistrat.subtypes.row_space import RowSpace
from omistrat.subtypes.training import train_ensemble


def run(spaces: dict[str, Path], settings: Vae, seed: int, batch: int, batches: int, members: Path) -> None:
    layers = [RowSpace.load(path) for path in spaces.values()]
    train_ensemble(layers, settings, seed, Workers(job=batch, jobs=batches)).save(members)
