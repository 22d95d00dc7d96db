"""Torch's fused Adam without its Optimizer class, whose import of the compiler takes as long as the training."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

DEFAULTS = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0.0, "amsgrad": False, "maximize": False}


class Adam:
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        self.parameters, self._learning_rate = list(parameters), learning_rate
        self._moments = [[torch.zeros_like(parameter) for parameter in self.parameters] for _ in range(2)]
        self._steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        state = self.parameters, [parameter.grad for parameter in self.parameters], *self._moments, [], self._steps
        adam(*state, fused=True, lr=self._learning_rate, **DEFAULTS)  # type: ignore[arg-type, misc]
