"""Quick questions about a viewpoint, asked of many candidates before any is traced in full."""

from collections.abc import Sequence

import numpy as np

from ..core.geometry.rays import distances, hit_normals
from ..core.geometry.transforms import Array, apply, even_directions, inverse, unit
from .bodies import Bodies


def visible_fractions(bodies: Bodies, subject: int, eyes_m: Array) -> Array:
    """For each eye, an estimate of how much of one body the others leave visible."""
    body = bodies.placed[subject]
    points, normals = body.part.surface_samples
    directions = apply(body.world_from_model, points) - eyes_m[:, None]
    origins = np.broadcast_to(eyes_m[:, None], directions.shape)
    weights = np.abs(np.sum(unit(directions) * (normals @ body.world_from_model[:3, :3].T), axis=2))
    reach = np.minimum(_cast(bodies, subject, origins, directions, whole=True), 1) * (1 - 1e-5)
    clear = np.ones(weights.shape, bool)
    for mesh in bodies.backdrop:
        clear &= distances(mesh, origins, directions) >= reach

    between = _in_line_of_sight(bodies, subject, eyes_m)
    others = np.flatnonzero(between.any(axis=0))
    for other in others[np.argsort(-bodies.radii_m[others], kind="stable")]:  # big ones first: they end most rays
        if (rays := clear & between[:, other, None]).any():
            clear[rays] = _cast(bodies, other, origins[rays], directions[rays]) >= reach[rays]
    return np.sum(weights * clear, axis=1) / np.maximum(weights.sum(axis=1), 1e-9)


def first_obstacle(bodies: Bodies, among: Sequence[int], origins_m: Array, directions: Array) -> Array:
    """How many times its direction each ray travels to the backdrop, or to what is opaque of these bodies."""
    found = [_cast(bodies, index, origins_m, directions) for index in among]
    found += [distances(mesh, origins_m, directions) for mesh in bodies.backdrop]
    return np.min(found, axis=0) if found else np.full(len(directions), np.inf)


def is_inside(bodies: Bodies, point_m: Array) -> bool:
    """Whether a point lies in the material of any body: nearly all it can see from there are back faces."""
    local = np.einsum("bij,bi->bj", bodies.rotations, point_m - bodies.centres_m)
    directions = even_directions(24)
    for index in np.flatnonzero((np.abs(local) <= bodies.half_extents_m).all(axis=1)).tolist():
        normals = hit_normals(bodies.placed[index].part.mesh, local[index], directions)
        if np.mean(np.sum(normals * directions, axis=1) > 0) > 0.7:
            return True
    return False


def _cast(bodies: Bodies, index: int, origins: Array, directions: Array, whole: bool = False) -> Array:
    """To what is opaque of a body, or to the `whole` of it."""
    body = bodies.placed[index]
    if not (mesh := body.part.mesh if whole else body.part.opaque):
        return np.full(directions.shape[:-1], np.inf)
    model_from_world = inverse(body.world_from_model)
    return distances(mesh, apply(model_from_world, origins), directions @ model_from_world[:3, :3].T)


def _in_line_of_sight(bodies: Bodies, subject: int, eyes_m: Array) -> Array:
    """Eyes x bodies: whose bounding sphere comes near the line from the subject to the eye."""
    offsets = bodies.centres_m - bodies.centres_m[subject]
    lines = eyes_m - bodies.centres_m[subject]
    along = unit(lines) @ offsets.T
    nearest = np.clip(along, 0, np.linalg.norm(lines, axis=1, keepdims=True))
    gaps_squared = np.sum(offsets**2, axis=1) - 2 * nearest * along + nearest**2
    between = gaps_squared < (bodies.radii_m + bodies.radii_m[subject]) ** 2
    between[:, subject] = False
    return between
