"""Square crops around parts, at any angle.

A frame is a 2 x 3 matrix that takes a crop's -1 to 1 into the picture's pixels. Everything here takes many at once.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

MARGIN, LEVELS, GREY = 1.25, 6, 0.45


class Pyramid:
    """A picture and its halvings, one below the other, so that a crop of any size is sampled without aliasing."""

    def __init__(self, picture: Tensor, outside: float = GREY) -> None:
        """`picture` is a batch of one."""
        levels = [picture]
        for _ in range(LEVELS - 1):
            levels.append(functional.avg_pool2d(levels[-1], 2, ceil_mode=True))
        padded = (functional.pad(level, (0, picture.shape[3] - level.shape[3], 0, 0), "replicate") for level in levels)
        self._levels, self._outside, self.size = torch.cat(list(padded), dim=2), outside, size_of(picture)

    def cut(self, frames: Tensor, side: int) -> Tensor:
        """By frame, channel, row and column."""
        level = ((frames[:, :, 0].norm(dim=1) * 2 / side).log2() + 0.25).floor().clamp(0, LEVELS - 1).long()
        scales = 0.5 ** torch.arange(LEVELS, device=frames.device)[:, None]
        sizes = (self.size * scales).ceil()
        corners = (sizes.cumsum(dim=0) - sizes) * sizes.new_tensor([0, 1])
        scale, size, corner = (one[level][:, None, None] for one in (scales, sizes, corners))
        points = points_in(frames, side)
        places = ((points * scale).minimum(size - 1).clamp(min=1) + corner) / size_of(self._levels) * 2 - 1
        crops = functional.grid_sample(self._levels, places.flatten(0, 1)[None], "bicubic", "border", False)
        is_inside = ((points >= 0) & (points <= self.size)).all(dim=-1)[:, None]
        return torch.where(is_inside, crops[0].unflatten(1, points.shape[:2]).transpose(0, 1), self._outside).clamp(
            0, 1
        )


def size_of(pictures: Tensor) -> Tensor:
    """Width and height."""
    return torch.stack([torch.full((), side, device=pictures.device) for side in pictures.shape[:-3:-1]]).float()


def points_in(frames: Tensor, side: int) -> Tensor:
    """The centres of the crops' pixels, by frame, row and column."""
    steps = (torch.arange(side, device=frames.device) + 0.5) * 2 / side - 1
    right, down, centre = frames[:, None, None].unbind(dim=-1)
    return centre + steps[:, None] * right + steps[:, None, None] * down


def sampled(crops: Tensor, frames: Tensor, points: Tensor) -> Tensor:
    """Each crop's value at its own grid of points in the picture, and 0 outside it."""
    right, down, centre = frames[:, None, None].unbind(dim=-1)
    places = torch.stack([((points - centre) * axis).sum(dim=-1) for axis in (right, down)], dim=-1)
    places = places / right.square().sum(dim=-1, keepdim=True)
    return functional.grid_sample(crops[:, None], places, align_corners=False)[:, 0]


def ellipses_in(corners: Tensor) -> Tensor:
    """Points that stand for parts of which only the boxes are known."""
    low, high = corners[:, None].chunk(2, dim=-1)
    return (low + high) / 2 + (high - low) / 2 * _directions(_angles(corners))


def row_ends(masks: Tensor) -> Tensor:
    """The centres of each row's first and last pixel. An empty row repeats the fullest."""
    rows, columns = (torch.arange(count, device=masks.device) + 0.5 for count in masks.shape[1:])
    first, last = torch.where(masks, columns, 1e6).amin(dim=2), torch.where(masks, columns, 0).amax(dim=2)
    ends = torch.stack([first, rows.expand_as(first), last, rows.expand_as(first)], dim=2)
    fullest = ends.gather(1, (last - first).argmax(dim=1)[:, None, None].expand(-1, 1, 4))
    return torch.where((first <= last)[..., None], ends, fullest).unflatten(2, (2, 2)).flatten(1, 2)


def long_axes(points: Tensor) -> Tensor:
    """The angle across which each set of points is narrowest."""
    angles = _angles(points)[:16]
    along = points @ _directions(angles).T
    return angles[(along.amax(dim=1) - along.amin(dim=1)).argmin(dim=1)] - math.pi / 2


def frames_around(points: Tensor, angles: Tensor, errors: Tensor | None = None) -> Tensor:
    """`errors` move the four sides by fractions of the size, as the box head's errors do."""
    turns = torch.stack([_directions(angles), _directions(angles + math.pi / 2)], dim=2)
    turned = points @ turns
    ends = torch.stack([turned.amin(dim=1), turned.amax(dim=1)], dim=1)
    low, high = (ends if errors is None else ends + errors * ends.diff(dim=1)).unbind(dim=1)
    halves = ((high - low).amax(dim=1) * MARGIN / 2).clamp(min=2)
    return torch.cat([turns * halves[:, None, None], turns @ (low + high)[..., None] / 2], dim=2)


def upright_frames(centres: Tensor, halves: Tensor) -> Tensor:
    return torch.cat([torch.eye(2, device=centres.device) * halves[:, None, None], centres[..., None]], dim=2)


def _angles(like: Tensor) -> Tensor:
    return torch.arange(32, device=like.device) * math.pi / 16


def _directions(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], dim=-1)
