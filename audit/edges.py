"""Do the labels lie on the picture's edges?

Glare widens bright things, and a chamfer puts an edge just inside a part, so single edges are often a little off.
A real shift moves them all the same way. So the borders are sorted into four groups, by which side is brighter and
which has the higher label, and only an offset that the groups have in common counts.
"""

import numpy as np

from ..core.geometry.transforms import Array
from .faults import Faults

OFF_EDGES = "labels off the picture's edges"
SHIFTS = np.arange(-2, 3)
SHAPE = (2, 4, len(SHIFTS))
# Clean images measure up to 0.16 and clean datasets 0; a shift of half a pixel measures about 0.3.
MOST_OFFSET_PX = 0.18
_MOST_OFFSET_IN_ONE_IMAGE_PX = 0.4
_LEAST_EVIDENCE = 1000
_LEAST_GROUPS = 3


def edge_strengths(picture: Array, labels: Array) -> Array:
    """For y and x, and each group: the colour change across the borders, with the labels moved by each of SHIFTS."""
    strengths = np.zeros(SHAPE)
    for axis, (pixels, ids) in enumerate(((picture, labels), (picture.swapaxes(0, 1), labels.T))):
        along, across = np.nonzero(ids[2:-3] != ids[3:-2])
        profiles = pixels[along[:, None] + np.arange(len(SHIFTS) + 1), across[:, None]].astype(np.int16)
        brightens = profiles[:, 3:].sum(axis=(1, 2)) > profiles[:, :3].sum(axis=(1, 2))
        groups = 2 * brightens + (ids[along + 3, across] > ids[along + 2, across])
        changes = np.abs(np.diff(profiles, axis=1)).sum(axis=2)
        # Each border pixel has one vote, or a few against a lamp would decide. Faint ones have less.
        np.add.at(strengths[axis], groups, 100 * changes / np.maximum(changes.sum(axis=1, keepdims=True), 100))
    return strengths


def edge_offsets_px(strengths: Array) -> Array:
    """For y and x: the least of the groups' offsets if they all lean one way, else 0."""
    shared = np.zeros(2)
    for axis, groups in enumerate(strengths):
        offsets = np.array([_peak(row) for row in groups if np.ptp(row) > _LEAST_EVIDENCE])
        if len(offsets) >= _LEAST_GROUPS and abs(np.sign(offsets).sum()) == len(offsets):
            shared[axis] = offsets[np.abs(offsets).argmin()]
    return shared


def check_edges(strengths: Array, faults: Faults, limit_px: float = _MOST_OFFSET_IN_ONE_IMAGE_PX) -> None:
    down, right = edge_offsets_px(strengths)
    detail = f"the picture's edges lie at least {right:+.2f} px to the right of the labels and {down:+.2f} px below"
    faults.expect(max(abs(down), abs(right)) < limit_px, OFF_EDGES, detail)


def _peak(row: Array) -> float:
    """The centre of what rises above the weakest shift, around the strongest."""
    near = np.abs(SHIFTS - SHIFTS[row.argmax()]) <= 1
    return float(np.average(SHIFTS[near], weights=(row - row.min())[near]))
