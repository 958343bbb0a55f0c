"""Parts that float in any rotation, close together but never touching."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ..core.geometry import Array, pose, random_directions, random_rotation
from ..core.parts import Part, Placed
from .clusters import Cluster, arrange_clusters
from .context import Context, Layout

_GROWTH_PER_TRY = 1.02  # a crowded cluster widens until the part fits, which ends every search


def float_parts(context: Context) -> Layout:
    """The parts stay above z = 0, where a room has its floor."""
    rng = context.stream("floating")
    boxes, extents = np.empty((0, 4, 4)), np.empty((0, 3))

    def place(part: Part, cluster: Cluster, _: Sequence[Placed]) -> Placed:
        nonlocal boxes, extents
        model_from_box, half_extents = part.tight_box
        half_extents = half_extents + 0.01 * part.size_m
        reaches = np.linalg.norm(extents, axis=1) + np.linalg.norm(half_extents)
        centre = cluster.centre_m + np.array([0, 0, 0.8 * cluster.radius_m + 0.3 * cluster.largest_m])
        for attempt in count():
            radius = cluster.radius_m * _GROWTH_PER_TRY**attempt * np.cbrt(rng.random())
            world_from_model = pose(random_rotation(rng), centre + radius * random_directions(rng, (-90, 90), 1)[0])
            box = world_from_model @ model_from_box
            above_floor = box[2, 3] > np.abs(box[2, :3]) @ half_extents
            near = np.linalg.norm(boxes[:, :3, 3] - box[:3, 3], axis=1) < reaches
            if above_floor and not boxes_overlap(box, half_extents, boxes[near], extents[near]).any():
                break
        boxes, extents = np.concatenate([boxes, box[None]]), np.concatenate([extents, half_extents[None]])
        return Placed(part, world_from_model)

    return arrange_clusters(context, lambda sizes: 0.62 * float(np.cbrt(np.sum(sizes**3))), place)


def boxes_overlap(box: Array, half_extents: Array, others: Array, other_half_extents: Array) -> Array:
    """For each other box, whether no axis separates it from this one."""
    own_axes, other_axes = box[:3, :3].T, others[:, :3, :3].transpose(0, 2, 1)
    crossed = np.cross(own_axes[None, :, None], other_axes[:, None]).reshape(-1, 9, 3)
    axes = np.concatenate([np.broadcast_to(own_axes, other_axes.shape), other_axes, crossed], axis=1)
    gaps = np.abs(np.einsum("bax,bx->ba", axes, others[:, :3, 3] - box[:3, 3]))
    other_reach = np.einsum("bak,bk->ba", np.abs(axes @ others[:, :3, :3]), other_half_extents)
    return (gaps <= np.abs(axes @ box[:3, :3]) @ half_extents + other_reach).all(axis=1)
