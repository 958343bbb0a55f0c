"""Labels through glass. What is clear hides nothing, so a clear target's mask overlaps those of others.

A pixel has only one id and one depth. They are those of the opaque target that shows there, or else of the nearest
clear target, or else of the nearest surface.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..core.geometry.box import Box
from ..core.geometry.transforms import Array


class ClearBody(NamedTuple):
    """One that is clear, or partly so, with the depth of its first surface within a window."""

    instance_id: int
    window: Box
    depth_m: Array


def merge_clear(
    clear: Sequence[ClearBody], target_ids: Collection[int], depth_m: Array, instance_map: Array
) -> dict[int, Array]:
    """Adds them to the depth and the ids of all that is opaque, in place. Returns their visible masks, by id."""
    masks = {
        number: (own_m < depth_m[window.slices]) | (instance_map[window.slices] == number)
        for number, window, own_m in clear
    }
    if not clear:
        return masks
    on_opaque_target = np.isin(instance_map, list(target_ids))
    on_target = on_opaque_target.copy()
    for number, window, own_m in sorted(clear, key=lambda body: body.instance_id not in target_ids):
        is_target, ids = number in target_ids, instance_map[window.slices]
        is_taken = (on_opaque_target if is_target else on_target)[window.slices]
        takes = (own_m < depth_m[window.slices]) & (~is_taken | (ids == number))
        np.copyto(depth_m[window.slices], own_m, where=takes)
        ids[takes] = number
        on_target[window.slices] |= takes & is_target
    return masks
