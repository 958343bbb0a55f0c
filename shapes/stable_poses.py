"""The ways in which a part can rest on a level surface. Directions are in the model's frame."""

import numpy as np
from scipy.spatial import ConvexHull

from ..core.geometry.mesh import area_vectors
from ..core.geometry.transforms import Array, looking_along, unit
from ..core.memo import while_alive
from ..core.parts import Part
from ..core.seeds import Random

_FIRM_TIPPING_RAD = np.radians(11)
_CONTACT = 0.003  # of the part's size: a scan's base is not quite flat
_MOST_FACETS = 300
_SAME_POSE_COSINE = np.cos(np.radians(15))
_SELDOM = 0.05
_TOPPLES, _TRIES = 12, 20  # 2**12 steps from facet to facet
_TALL = 2.5  # times the height of the centre of mass when the part lies flat


@while_alive
def stable_poses(part: Part) -> tuple[Array, Array]:
    """For each firm pose, the direction that points up, and the chance that the part is set down in it.

    Those that it seldom topples into are likeliest, such as a bottle's on its base: no other scene shows them.
    """
    normals, areas, _ = _hull_facets(part)
    ups = np.empty((0, 3))
    for up in -normals[np.argsort(-areas, kind="stable")[:_MOST_FACETS]]:
        if not (ups @ up > _SAME_POSE_COSINE).any() and _footing(part, up)[0] > _FIRM_TIPPING_RAD:
            ups = np.vstack([ups, up])
    rests, chances = _rests(part)
    weights = 1 / ((ups @ rests.T > _SAME_POSE_COSINE) @ chances + _SELDOM)
    return ups, weights / weights.sum()


def resting_up(rng: Random, part: Part) -> Array:
    """The direction that points up once the part has been put down in a random rotation, and has toppled."""
    ups, chances = _rests(part)
    for up in rng.choice(ups, _TRIES, p=chances):
        if not is_balanced_on_edge(part, up):
            return up
    normals, _, heights_m = _hull_facets(part)
    return -normals[np.argmin(heights_m)]


@while_alive
def _rests(part: Part) -> tuple[Array, Array]:
    """Each facet of the hull is landed on by its solid angle, and tips over the edge that the mass lies beyond."""
    points = (part.hull[0] - part.centre_of_mass_m) / part.size_m
    hull = ConvexHull(np.tile(points, (1 + 3 // len(points), 1)), qhull_options="QJ")  # joggled, for flat parts
    corners, normals = hull.points[hull.simplices], hull.equations[:, :3]
    following, last = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
    beneath = np.einsum("fcx,fx->fc", np.cross(following, last), normals)
    beneath *= np.sign(beneath.sum(axis=1, keepdims=True))
    beneath /= np.maximum(np.linalg.norm(following - last, axis=2), 1e-12)  # how far within each edge
    stable, facets = beneath.min(axis=1) > -1e-7, np.arange(len(corners))
    ends = np.where(stable, facets, hull.neighbors[facets, beneath.argmin(axis=1)])
    for _ in range(_TOPPLES):
        ends = ends[ends]
    rays = unit(corners)
    angles = np.arctan2(np.abs(np.linalg.det(rays)), 1 + np.sum(rays * np.roll(rays, 1, axis=1), axis=(1, 2)))
    chances = np.bincount(ends, angles, len(corners)) * stable
    chances[np.argmax(hull.equations[:, 3])] += 1e-9  # the facet nearest to the mass always holds
    return -normals[chances > 0], chances[chances > 0] / chances.sum()


def is_balanced_on_edge(part: Part, up: Array) -> bool:
    """Like a washer on its rim, which a simulation can leave standing and any tremor would topple.

    A part that leans on something has its centre of mass well outside its base.
    """
    tipping_rad, height_m = _footing(part, up)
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
    distances = (unit(vectors) * corners[:, 0]).sum(axis=1)
    normals = unit(vectors) * np.where(distances < 0, -1, 1)[:, None]
    return normals[solid], areas[solid], np.abs(distances[solid])


def _footing(part: Part, up: Array) -> tuple[float, float]:
    """The tilt at which the part tips over (negative if it does so unaided), and its mass's height."""
    points = (part.hull[0] - part.centre_of_mass_m) @ looking_along(up)
    height_m, contact_m = -float(points[:, 2].min()), _CONTACT * part.size_m
    touching = points[points[:, 2] < contact_m - height_m, :2]
    dots = 0.01 * contact_m * np.array([[1, 0], [0, 1], [-1, -1]])  # so that a point or a line has an outline too
    base = ConvexHull((touching[:, None] + dots).reshape(-1, 2))
    return float(np.arctan2(-base.equations[:, 2].max(), height_m)), height_m
