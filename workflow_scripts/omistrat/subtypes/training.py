"""Training a group of ensemble members on the row spaces of a cohort's layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from omistrat.errors import UserError
from omistrat.runtime.parallel import ALONE, Workers
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Network, Training, Vae
from omistrat.subtypes.adam import Adam
from omistrat.subtypes.device import training_device
from omistrat.subtypes.ensemble import Ensemble, network_inputs
from omistrat.subtypes.network import Arithmetic, DenseShape, Members, decoder_shapes, encoder_shapes, pool_views
from omistrat.subtypes.row_space import RowSpace

KL_SHARE = 0.2
BATCH, MIN_BATCHES = 64, 6
COMMON_VIEW = 0.9
COLLAPSED = 0.01  # signal-to-noise ratio of the best latent dimension


def _dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    x = x.expand(len(weight), -1, -1)
    if len(x) == 1:  # on a CPU, the batched product is a sixth slower
        return torch.addmm(bias.squeeze(0), x.squeeze(0), weight.squeeze(0))[None]
    return torch.baddbmm(bias, x, weight)


TORCH = Arithmetic(_dense, torch.relu, partial(torch.softmax, dim=-1), torch.stack)  # type: ignore[arg-type]


def initial_weights(shapes: Mapping[str, DenseShape], members: int, random: torch.Generator) -> dict[str, Tensor]:
    weights = {}
    for name, (inputs, outputs, gain) in shapes.items():
        spread = gain * (2 / inputs) ** 0.5
        weights[f"{name}.weight"] = torch.empty(members, inputs, outputs).normal_(std=spread, generator=random)
        weights[f"{name}.bias"] = torch.zeros(members, 1, outputs)
    return weights


@dataclass(frozen=True)
class Objective:
    """The loss of the dense network, computed from coordinates."""

    inputs: list[Tensor]
    """Each layer's coordinates, scaled to mean square 1."""
    weights: list[float]
    """What a squared error in `inputs` counts for in the loss."""
    present: Tensor
    kl_weight: float

    @classmethod
    def of(cls, spaces: Sequence[RowSpace], latent: int, settings: Training, device: torch.device) -> Objective:
        scales = [space.scale for space in spaces]
        divisors = [space.features if settings.error == "mean" else 1 for space in spaces]
        inputs = [
            torch.from_numpy(space.coordinates / np.float32(scale)) for space, scale in zip(spaces, scales, strict=True)
        ]
        weights = [scale**2 / divisor for scale, divisor in zip(scales, divisors, strict=True)]
        present = torch.from_numpy(np.stack([space.present for space in spaces], axis=1)).float()
        kl_weight = settings.kl_weight
        if kl_weight is None:
            # A direction is worth encoding when its variance exceeds about half the KL weight.
            joined = torch.cat([x * weight**0.5 for x, weight in zip(inputs, weights, strict=True)], dim=1)
            variances = torch.linalg.svdvals(joined) ** 2 / len(joined)
            kl_weight = KL_SHARE * float(variances[:latent][-1])
        return cls([x.to(device) for x in inputs], weights, present.to(device), kl_weight)

    def reconstruction(self, outputs: Sequence[Tensor], targets: Sequence[Tensor], present: Tensor) -> Tensor:
        """One value for each member and patient."""
        errors = [
            weight * (output - target).square().sum(-1)
            for output, target, weight in zip(outputs, targets, self.weights, strict=True)
        ]
        return (torch.stack(errors, dim=-1) * present).sum(-1)


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(-1) / 2


class Trainer:
    def __init__(self, objective: Objective, members: int, shape: Network, settings: Training, seed: int) -> None:
        self.objective, self.members, self.settings = objective, members, settings
        self.device = objective.present.device
        # Random numbers are drawn on the CPU, so a GPU follows the same path up to rounding.
        self.random = torch.Generator().manual_seed(seed)
        widths = [x.shape[1] for x in objective.inputs]
        weights = initial_weights(encoder_shapes(widths, shape) | decoder_shapes(widths, shape), members, self.random)
        weights = {name: weight.to(self.device).requires_grad_() for name, weight in weights.items()}
        self.networks, self.optimiser = Members(weights, shape, TORCH), Adam(weights.values(), settings.learning_rate)
        self.batches = max(
            -(-len(objective.present) // (settings.batch_size or BATCH)), 1 if settings.batch_size else MIN_BATCHES
        )

    def epoch(self) -> None:
        orders = torch.rand(self.members, len(self.objective.present), generator=self.random).argsort(dim=1)
        for batch in orders.to(self.device).tensor_split(self.batches, dim=1):
            self.step(batch)

    def step(self, batch: Tensor) -> None:
        """`batch` holds each member's patients."""
        targets, present = [x[batch] for x in self.objective.inputs], self.objective.present[batch]
        shown = self._one_layer(present) if self.settings.cross_layer else present
        mean, log_variance = self.networks.encode(targets, shown)
        latent = mean + (log_variance / 2).exp() * self._normal(mean)
        outputs = [self.networks.decode(layer, latent) for layer in range(len(targets))]
        loss = self.objective.reconstruction(outputs, targets, present)
        loss = loss + self.objective.kl_weight * kl_divergence(mean, log_variance)
        self.optimiser.zero_grad()
        loss.mean(dim=1).sum().backward()
        self.optimiser.step()
        self._posterior_variance = log_variance.detach().exp().mean(dim=1)

    def _normal(self, like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=self.random).to(self.device)

    def _one_layer(self, present: Tensor) -> Tensor:
        draws = torch.rand(present.shape, generator=self.random).to(self.device) + present
        return (draws == draws.amax(dim=-1, keepdim=True)).float()

    @torch.no_grad()
    def result(self) -> Ensemble:
        views, has_view = self.networks.views(self.objective.inputs, self.objective.present, self.settings.cross_layer)
        centres = (views * has_view[..., None]).sum(dim=2, keepdim=True) / has_view.sum(dim=1)[:, None, None]
        latent = pool_views(views, has_view, centres)
        signal = (latent.var(dim=1) / self._posterior_variance).amax(dim=1)
        if not signal.isfinite().all():
            raise UserError("The VAE diverged. Lower `subtypes.vae.training.learning_rate`.")
        if signal.median() < COLLAPSED:
            raise UserError(
                "The VAE collapsed: its latent space ignores the input, so any clusters in it would be noise. "
                "Lower `subtypes.vae.training.kl_weight`, or set it to null."
            )
        # Patients who lack a layer stand in with their mean view. Many of them would become each other's neighbours.
        kept_view = has_view * (has_view.mean(dim=1, keepdim=True) >= COMMON_VIEW)
        views = torch.where(kept_view[..., None] > 0, views - centres, latent[:, None])
        linear_map = torch.cat(self.networks.linear_map(len(self.objective.inputs)), dim=1)
        tensors = {"latent": latent, "views": views, "centres": centres, "linear_map": linear_map}
        tensors |= {f"encoder.{name}": w for name, w in self.networks.weights.items() if not name.startswith("decoder")}
        return Ensemble({name: tensor.numpy(force=True) for name, tensor in tensors.items()})


def train_group(spaces: Sequence[RowSpace], settings: Vae, seed: int, device: torch.device, group: int) -> Ensemble:
    torch.set_num_threads(torch.get_num_threads())  # a new thread's matrix products would otherwise take every core
    objective = Objective.of(network_inputs(spaces, settings), settings.network.latent, settings.training, device)
    members = min(settings.group, settings.members - group * settings.group)
    trainer = Trainer(objective, members, settings.network, settings.training, derive_seed(seed, "vae", group))
    for _ in range(settings.training.epochs):
        trainer.epoch()
    return trainer.result()


def train_ensemble(spaces: Sequence[RowSpace], settings: Vae, seed: int, workers: Workers = ALONE) -> Ensemble:
    groups, device = workers.share(range(settings.groups)), training_device()
    label = f"groups of networks on {'a GPU' if device.type == 'cuda' else 'CPUs'}"
    trained = workers.map(partial(train_group, spaces, settings, seed, device), groups, label)
    return Ensemble.combine(list(trained))
