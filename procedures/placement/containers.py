"""A plain open container, for piles that are given none."""

import numpy as np

from ...core.geometry.shading import shaded_mesh
from ...core.geometry.transforms import Array
from ...core.parts import Part, Placed


def open_box(name: str, reach_m: Array, wall_m: float, slope_m: float, lip_m: float) -> Placed:
    """With sloping walls and a lip, drawn as one outline that is swept around it. Its inner floor is at `wall_m`."""
    height = reach_m[2]
    outline = [(0, wall_m), (slope_m, height), (slope_m + lip_m, height), (slope_m + lip_m, height - wall_m)]
    outline += [(slope_m + wall_m, height - wall_m), (wall_m, 0.05 * wall_m)]
    signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    points = np.array([[*(sign * (reach_m[:2] + out)), z] for out, z in outline for sign in signs])
    ring, corner = np.divmod(np.arange(4 * (len(outline) - 1)), 4)
    a, b = 4 * ring + corner, 4 * ring + (corner + 1) % 4
    last = len(points) - 4
    faces = [*np.stack([a, a + 4, b + 4, a, b + 4, b], axis=1).reshape(-1, 3), [0, 1, 2], [0, 2, 3]]
    faces += [[last, last + 2, last + 1], [last, last + 3, last + 2]]
    return Part.centred(name, shaded_mesh(points, np.array(faces))).as_drawn
