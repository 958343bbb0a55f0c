"""The ways in which a part can rest on a level surface. Directions are in the model's frame."""

import numpy as np
from scipy.spatial import ConvexHull

from ..core.geometry.mesh import area_vectors
from ..core.geometry.transforms import Array, looking_along, unit
from ..core.memo import while_alive
from ..core.parts import Part

_FIRM_TIPPING_RAD = np.radians(11)
_CONTACT = 0.003  # of the part's size: a scan's base is not quite flat
_MOST_FACETS = 300
_SAME_POSE_COSINE = np.cos(np.radians(15))
_TALL = 2.5  # times the height of the centre of mass when the part lies flat


@while_alive
def stable_poses(part: Part) -> tuple[Array, Array]:
    """For each firm pose, the direction that points up, and the area of its base."""
    normals, areas, _ = _hull_facets(part)
    ups, bases = np.empty((0, 3)), list[float]()
    for up in -normals[np.argsort(-areas, kind="stable")[:_MOST_FACETS]]:
        if not (ups @ up > _SAME_POSE_COSINE).any():
            tipping_rad, base_m2, _ = _footing(part, up)
            if tipping_rad > _FIRM_TIPPING_RAD:
                ups, bases = np.vstack([ups, up]), [*bases, base_m2]
    return ups, np.array(bases)


def is_balanced_on_edge(part: Part, up: Array) -> bool:
    """Like a washer on its rim, which a simulation can leave standing and any tremor would topple.

    A part that leans on something has its centre of mass well outside its base.
    """
    tipping_rad, _, height_m = _footing(part, up)
    lowest_m = max(_hull_facets(part)[2].min(), _CONTACT * part.size_m)
    return bool(abs(tipping_rad) < _FIRM_TIPPING_RAD and height_m > _TALL * lowest_m)


@while_alive
def _hull_facets(part: Part) -> tuple[Array, Array, Array]:
    """Outward normals, areas, and distances from the centre of mass."""
    points, faces = part.hull
    corners = points[faces] - part.centre_of_mass_m
    vectors = area_vectors(corners)
    areas = np.linalg.norm(vectors, axis=1)
    solid = areas > 1e-9 * areas.max()
    distances = np.sum(unit(vectors) * corners[:, 0], axis=1)
    normals = unit(vectors) * np.where(distances < 0, -1, 1)[:, None]
    return normals[solid], areas[solid], np.abs(distances[solid])


def _footing(part: Part, up: Array) -> tuple[float, float, float]:
    """The tilt at which the part tips over (negative if it does so unaided), its base's area, and its mass's height."""
    points = (part.hull[0] - part.centre_of_mass_m) @ looking_along(up)
    height_m, contact_m = -float(points[:, 2].min()), _CONTACT * part.size_m
    touching = points[points[:, 2] < contact_m - height_m, :2]
    dots = 0.01 * contact_m * np.array([[1, 0], [0, 1], [-1, -1]])  # so that a point or a line has an outline too
    base = ConvexHull((touching[:, None] + dots).reshape(-1, 2))
    return float(np.arctan2(-base.equations[:, 2].max(), height_m)), float(base.volume), height_m
