"""Random changes to crops that leave a part's shape as it is: its finish, its surroundings, and the camera's flaws.

Crops are of the shape count, channel, row, column, and run from 0 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

_BLUR_REACH = 6


def augmented(crops: Tensor, masks: Tensor, backgrounds: Tensor) -> tuple[Tensor, Tensor]:
    """And where another crop's part now hides each. A crop whose mask is empty gets only the camera's flaws."""
    draw, has_part = _Draws(crops), masks.amax(dim=(2, 3), keepdim=True) > 0.5
    grey = _grey(crops)
    brightness = (grey * masks).sum(dim=(2, 3), keepdim=True) / (masks.sum(dim=(2, 3), keepdim=True) + 1)
    level = draw.between(0.06, 0.8)
    toned = level + (crops * level / brightness.clamp(min=0.03) - level) * draw.between(-0.7, 0.4).exp()
    parts = crops.lerp(toned.clamp(0, 1), draw.chance(0.4))
    shading = (grey - grey.mean(dim=(2, 3), keepdim=True)) * draw.between(0, 0.3)
    plain = (draw.between(0.03, 0.95) * draw.tint(0.08) + shading).clamp(0, 1)
    behind = crops.lerp(backgrounds, draw.chance(0.2) * has_part).lerp(plain, draw.chance(0.15) * has_part)
    neighbours, beside = _to_one_side(torch.cat([parts, masks], dim=1)[torch.randperm(len(crops))]).split(3, dim=1)
    hidden = beside * draw.chance(0.15) * has_part
    behind = behind.lerp(neighbours, beside * draw.chance(0.25) * has_part)
    return photographed(behind.lerp(parts, masks).lerp(neighbours, hidden)), hidden


def _to_one_side(crops: Tensor) -> Tensor:
    draw = _Draws(crops)
    angle, distance = draw.between(0, 2 * torch.pi)[:, 0], draw.between(0.6, 1.2)[:, 0]
    shift = torch.cat([angle.cos(), angle.sin()], dim=1) * distance
    matrices = torch.cat([torch.eye(2, device=crops.device).expand(len(crops), 2, 2), shift], dim=2)
    return functional.grid_sample(
        crops, functional.affine_grid(matrices, list(crops.shape), False), align_corners=False
    )


def photographed(crops: Tensor) -> Tensor:
    draw = _Draws(crops)
    crops = _grey(crops).lerp(crops, draw.between(0.6, 1.3) * (1 - draw.chance(0.15)))
    crops = crops.clamp(1e-4, 1) ** draw.between(-0.45, 0.45).exp() * draw.between(-0.4, 0.3).exp() * draw.tint(0.04)
    crops = crops.mean(dim=(1, 2, 3), keepdim=True).lerp(crops, draw.between(-0.3, 0.3).exp()).clamp(0, 1)
    crops = crops + torch.randn_like(crops[:, :1]) * draw.between(0, 0.05) * draw.chance(0.3)
    return _blurred(crops, draw.between(0.004, 0.024) * crops.shape[-1] * draw.chance(0.4)).clamp(0, 1)


class _Draws:
    """One number for each crop."""

    def __init__(self, crops: Tensor) -> None:
        self._like = crops[:, :, :1, :1]

    def between(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand_like(self._like[:, :1])

    def chance(self, probability: float) -> Tensor:
        return (self.between(0, 1) < probability).float()

    def tint(self, deviation: float) -> Tensor:
        return (deviation * torch.randn_like(self._like)).exp()


def _grey(crops: Tensor) -> Tensor:
    return (crops * crops.new_tensor([0.3, 0.59, 0.11])[:, None, None]).sum(dim=1, keepdim=True)


def _blurred(crops: Tensor, sigma: Tensor) -> Tensor:
    offsets = torch.arange(-_BLUR_REACH, _BLUR_REACH + 1, device=crops.device)
    kernels = (-((offsets / sigma.clamp(min=0.05)) ** 2) / 2).softmax(dim=-1).repeat_interleave(crops.shape[1], dim=0)
    planes = functional.pad(crops, [_BLUR_REACH] * 4, mode="replicate").flatten(0, 1)[None]
    for kernel in (kernels, kernels.mT):
        planes = functional.conv2d(planes, kernel, groups=len(kernel))
    return planes.view_as(crops)
