"""A part as a few convex pieces, which is the only concave shape that a physics engine moves quickly.

The piece whose hull stands furthest off the part is cut in two, until all lie close. A piece is the hull of the
triangles within its cuts, so a mesh need not be closed, and the pieces together hold all of the part.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..core.geometry.mesh import area_vectors
from ..core.geometry.transforms import Array, apply, inverse, unit
from ..core.memo import while_alive
from ..core.parts import Part
from ..core.seeds import Random
from .overlap import are_inside

MOST_PIECES = 40
# Lengths are in units of the part's size.
_CLOSE = 0.009
_SAMPLES, _SAMPLES_ON_HULL, _SAMPLES_FOR_A_CUT, _SAMPLES_IN_BOX = 120_000, 300, 500, 4000
_BLUNT = 0.04  # gaps are felt with a ball of this radius: no neighbour sinks into a thread or a pinhole
_SHAVED = 0.003
_OUTWARDS = np.concatenate([np.eye(3), -np.eye(3)])


class _Piece(NamedTuple):
    """`inner` are points in its material. Its hull stands furthest off the part at `worst`, by `gap`."""

    triangles: Array
    inner: Array
    corners: Array
    gap: float
    worst: Array


@while_alive
def convex_pieces_m(part: Part) -> list[Array]:
    """The corners of each piece, in the model's frame."""
    model_from_box, rng = part.tight_box[0], np.random.default_rng(0)
    whole = apply(inverse(model_from_box), part.mesh.triangles_m) / part.size_m
    surface = KDTree(surface_points(rng, whole, _SAMPLES), balanced_tree=False, compact_nodes=False)

    def measured(triangles: Array, inner: Array) -> _Piece:
        hull = convex_hull(np.concatenate([triangles.reshape(-1, 3), inner]))
        points = surface_points(rng, hull.points[hull.simplices], _SAMPLES_ON_HULL)
        outwards = hull.equations[np.argmax(points @ hull.equations[:, :3].T + hull.equations[:, 3], axis=1), :3]
        gaps = np.minimum(*(surface.query(points + out * outwards, eps=0.02)[0] - out for out in (0, _BLUNT)))
        far = np.flatnonzero(gaps > _CLOSE)
        gaps[far[is_solid(points[far])]] = 0
        return _Piece(triangles, inner, hull.points[hull.vertices], float(gaps.max()), points[gaps.argmax()])

    def is_solid(points: Array) -> Array:
        return are_inside(part.mesh, apply(model_from_box, points * part.size_m))

    filling = rng.uniform(-1, 1, (_SAMPLES_IN_BOX, 3)) * part.tight_box[1] / part.size_m
    pieces = [measured(whole, filling[is_solid(filling)])]
    while (piece := max(pieces, key=lambda piece: piece.gap)).gap > _CLOSE and len(pieces) < MOST_PIECES:
        pieces = [other for other in pieces if other is not piece]
        normal, offset = _best_cut(rng, piece, surface.data[surface.query(piece.worst)[1]])
        for side in (1, -1):
            if len(half := _clipped(piece.triangles, side * normal, side * offset)):
                pieces.append(measured(half, piece.inner[side * (piece.inner @ normal - offset) > 0]))
    return [apply(model_from_box, _few_corners(piece.corners) * part.size_m) for piece in pieces]


def surface_points(rng: Random, triangles: Array, count: int) -> Array:
    """Spread evenly by area."""
    running = np.cumsum(np.linalg.norm(area_vectors(triangles), axis=1))
    chosen = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    return np.einsum("sc,scx->sx", rng.dirichlet(np.ones(3), count), triangles[chosen])


def convex_hull(points: Array) -> ConvexHull:
    return ConvexHull(np.tile(points, (1 + 3 // len(points), 1)), qhull_options="QJ")  # joggled, for flat pieces


def _best_cut(rng: Random, piece: _Piece, nearest: Array) -> tuple[Array, float]:
    """The plane that leaves the least volume in the two hulls, and of those that differ little the most central."""
    triangles, worst, inner = piece.triangles, piece.worst, piece.inner[:_SAMPLES_FOR_A_CUT]
    points, areas = surface_points(rng, triangles, _SAMPLES_FOR_A_CUT), area_vectors(triangles)
    middle, inwards = points.mean(axis=0), unit(nearest - worst)
    longest = np.linalg.eigh(np.cov(points.T))[1][:, 2]
    planes = [(axis, axis @ through) for axis in (*np.eye(3), longest) for through in (middle, worst)]
    planes += [(normal, normal @ nearest) for normal in unit(np.cross(np.eye(3), inwards)) if normal.any()]
    # A flat face in a hollow, such as the underside of a screw's head, parts two pieces exactly.
    corners = triangles[:, 0]
    for face in np.argsort(-np.linalg.norm(areas, axis=1), kind="stable")[:: 1 + len(areas) // 400][:400]:
        heights = (points - corners[face]) @ (normal := unit(areas[face]))
        if min(heights.max(), -heights.min()) > _CLOSE and np.mean(np.abs(heights) < 1e-5) > 0.03:
            planes.append((normal, normal @ corners[face] + 1e-4))
            break

    def cost(plane: tuple[Array, float]) -> float:
        heights = points @ plane[0] - plane[1]
        if min((above := heights > 0).sum(), (~above).sum()) < 4 or min(heights.max(), -heights.min()) < _CLOSE / 2:
            return np.inf
        volume = 0.0
        for normal, offset in (plane, (-plane[0], -plane[1])):
            is_few = len(triangles) < _SAMPLES_FOR_A_CUT
            outer = _clipped(triangles, normal, offset).reshape(-1, 3) if is_few else points[points @ normal > offset]
            hull = convex_hull(np.concatenate([outer, inner[inner @ normal > offset]]))
            volume += hull.volume + 0.002 * hull.area
        return volume * (1 + 0.03 * abs(above.mean() - 0.5))

    return min([(longest, longest @ middle), *planes], key=cost)


def _clipped(triangles: Array, normal: Array, offset: float) -> Array:
    """What lies above the plane. A triangle that it crosses leaves a triangle, or a quadrangle as two."""
    heights = triangles @ normal - offset
    above = (heights > 0).sum(axis=1)
    kept = [triangles[above == 3]]
    for number, sign in ((1, 1), (2, -1)):
        some, levels = triangles[above == number], heights[above == number]
        turn = (np.argmax((levels > 0) * sign, axis=1)[:, None] + np.arange(3)) % 3  # the corner that is alone first
        some, levels = np.take_along_axis(some, turn[..., None], axis=1), np.take_along_axis(levels, turn, axis=1)
        a, b, c = some.transpose(1, 0, 2)
        ab, ac = (a + (end - a) * levels[:, :1] / (levels[:, :1] - levels[:, [n]]) for n, end in ((1, b), (2, c)))
        kept += [np.stack(corners, axis=1) for corners in ([(a, ab, ac)] if number == 1 else [(ab, b, c), (ab, c, ac)])]
    whole = np.concatenate(kept)
    return whole[area_vectors(whole).any(axis=1)]


def _few_corners(corners: Array) -> Array:
    """Collisions cost by the corner. Those that stand only a little out of the others' hull are dropped."""
    kept = np.unique(np.argmax(corners @ _OUTWARDS.T, axis=0))
    while True:
        planes = convex_hull(corners[kept]).equations
        heights = corners @ planes[:, :3].T + planes[:, 3]
        if not len(missing := np.setdiff1d(heights.argmax(axis=0)[heights.max(axis=0) > _SHAVED], kept)):
            return corners[kept]
        kept = np.union1d(kept, missing)
