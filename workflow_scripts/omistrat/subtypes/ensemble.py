"""What training leaves behind. Reading it needs no torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from omistrat.settings import Vae
from omistrat.subtypes.row_space import RowSpace, common_patients, join


@dataclass(frozen=True)
class Ensemble:
    tensors: dict[str, np.ndarray]
    """`latent`, `views`, `centres`, `linear_map` and the `encoder.` weights, members first."""

    @property
    def latent(self) -> np.ndarray:
        """Members by patients by dimensions."""
        return self.tensors["latent"]

    @property
    def views(self) -> np.ndarray:
        """Every member's latent space as each layer alone gives it."""
        return self.tensors["views"].reshape(-1, *self.latent.shape[1:])

    @classmethod
    def combine(cls, parts: Sequence[Ensemble]) -> Ensemble:
        held = [part.tensors for part in parts if part.tensors]
        return cls({name: np.concatenate([tensors[name] for tensors in held]) for name in (held[0] if held else ())})

    def save(self, path: Path) -> None:
        path.write_bytes(save({name: np.ascontiguousarray(tensor) for name, tensor in self.tensors.items()}))

    @classmethod
    def load(cls, paths: Iterable[Path]) -> Ensemble:
        return cls.combine([cls(load_file(path)) for path in paths])


def network_inputs(spaces: Sequence[RowSpace], settings: Vae) -> list[RowSpace]:
    common_patients(spaces)
    kept = [space.truncated(settings.rank) for space in spaces]
    return [join(kept)] if settings.joined else kept
