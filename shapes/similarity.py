"""How much one part resembles another: in size, and in its outlines from three sides."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..core.geometry.rays import distances
from ..core.geometry.transforms import Array, apply
from ..core.memo import while_alive
from ..core.parts import Part

_GRID = (np.arange(16) + 0.5) / 8 - 1
_SAME_SIZE = 0.98


def sorted_extents_m(part: Part) -> Array:
    """Of its close box, longest first. No side is nothing, so that ratios exist."""
    return np.maximum(2 * np.sort(part.tight_box[1])[::-1], 0.01 * part.size_m)


def size_likeness(one: Part, other: Part) -> float:
    """1 for equal boxes, and about a third where the sides differ by half."""
    return float(np.exp(-2 * np.sum(np.log(sorted_extents_m(one) / sorted_extents_m(other)) ** 2)))


def shape_likeness(one: Part, other: Part) -> float:
    """With both stretched to one box: 1 where their surfaces meet, seen from all six sides, and under 0.8 if not."""
    ours, theirs = _reliefs(one), _reliefs(other)
    gaps = []
    for flips in product((1, -1), repeat=3):
        views = [theirs[axis, :: flips[axis], :: flips[axis - 2], :: flips[axis - 1]] for axis in range(3)]
        gaps.append(np.minimum(4 * np.abs(ours - views), 1).mean())
    return 1 - float(min(gaps))


def is_shaped_like_a_target(part: Part, targets: Sequence[Part], exactly: bool = False) -> bool:
    """Scaled, it could become an unlabelled copy of a target, as a small nut becomes a large one."""

    def proportions(one: Part) -> Array:
        return np.log(sorted_extents_m(one) / one.size_m)

    return any(
        np.abs(proportions(part) - proportions(target)).max() < 0.3
        and shape_likeness(part, target) > (0.97 if exactly else 0.8)
        for target in targets
    )


def same_shape_among(part: Part, targets: Sequence[Part]) -> Part | None:
    """The first target that it would be an unlabelled copy of."""
    alike = (target for target in targets if size_likeness(part, target) > _SAME_SIZE)
    return next((target for target in alike if is_shaped_like_a_target(part, [target], exactly=True)), None)


@while_alive
def _reliefs(part: Part) -> Array:
    """Depth maps from both ends of each axis of its close box, as fractions of that box; 1 where nothing is hit."""
    model_from_box, half_extents = part.tight_box
    axes = model_from_box[:3, :3][:, np.argsort(-half_extents, kind="stable")] * sorted_extents_m(part) / 2
    stretched = np.block([[axes, model_from_box[:3, 3:]], [np.eye(4)[3:]]])
    maps = np.empty((3, 2, len(_GRID), len(_GRID)))
    for axis, (end, side) in product(range(3), enumerate((1, -1))):
        starts = np.roll(np.stack(np.meshgrid([1.01 * side], _GRID, _GRID, indexing="ij"), axis=-1)[0], axis, axis=-1)
        inwards = np.broadcast_to(-2 * side * axes[:, axis], starts.shape)
        maps[axis, end] = np.minimum(distances(part.mesh, apply(stretched, starts), inwards), 1)
    return maps
