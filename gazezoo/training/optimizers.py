"""AdamW, and Muon (Jordan et al., 2024), which trains a small network from scratch in fewer steps."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from gazezoo.config.recipe import Recipe

#: Narrower matrices, such as a head's last layer, are left to AdamW.
_LEAST_SIDE = 16
_MOMENTUM = 0.95
#: The published Newton-Schulz iteration: its odd polynomial's coefficients, and its length.
_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
#: AdamW's steps have about this root mean square, so with it one learning rate suits both (Liu et al., 2025).
_STEP_SIZE = 0.2


def make_optimizer(model: nn.Module, recipe: Recipe, dtype: torch.dtype) -> torch.optim.Optimizer:
    """Biases and norms have no weight decay. `dtype` is the precision that the model computes in."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = _groups(trained, recipe, 1.0)
    if recipe.backbone_lr:
        of_backbone = set(model.get_submodule("backbone").parameters())
        groups = _groups([parameter for parameter in trained if parameter not in of_backbone], recipe, 1.0)
        share = recipe.backbone_lr / recipe.lr
        groups += _groups([parameter for parameter in trained if parameter in of_backbone], recipe, share)
    if recipe.optimizer == "muon":
        return Muon(groups, recipe, torch.bfloat16 if dtype == torch.bfloat16 else torch.float32)
    return torch.optim.AdamW(groups, recipe.lr, recipe.betas, fused=True)


def _groups(parameters: list[nn.Parameter], recipe: Recipe, lr_share: float) -> list[dict[str, Any]]:
    matrices = [parameter for parameter in parameters if parameter.ndim > 1]
    others = [parameter for parameter in parameters if parameter.ndim <= 1]
    return [
        {"params": matrices, "weight_decay": recipe.weight_decay, "lr_share": lr_share},
        {"params": others, "weight_decay": 0.0, "lr_share": lr_share},
    ]


class Muon(torch.optim.AdamW):
    """Each weight matrix steps along its orthogonalized momentum. torch's own Muon takes no convolutions."""

    def __init__(self, groups: list[dict[str, Any]], recipe: Recipe, dtype: torch.dtype) -> None:
        super().__init__(groups, recipe.lr, recipe.betas)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and min(len(weight), weight[0].numel()) >= _LEAST_SIDE:
                    self._step_matrix(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None
        super().step()

    def _step_matrix(self, weight: Tensor, gradient: Tensor, lr: float, weight_decay: float) -> None:
        state = self.state[weight]
        if not state:
            # AdamW expects a step count in whatever state it loads.
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
        direction = _orthogonalized(gradient.lerp(momentum, _MOMENTUM).flatten(1).to(self._dtype))
        weight.mul_(1 - lr * weight_decay)
        weight.sub_(direction.reshape(weight.shape), alpha=lr * _STEP_SIZE * math.sqrt(max(direction.shape)))


def _orthogonalized(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    linear, cubic, quintic = _COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
