"""A mesh prepared for the question: do these points lie on it?"""

from functools import cached_property

import numpy as np

from ..core.geometry.mesh import Mesh, area_vectors
from ..core.geometry.rays import distances, first_hits
from ..core.geometry.transforms import Array, even_directions, unit

_AREA_PROBES, _FEATURE_PROBES = 3000, 6000
_MOST_FACETING = 0.01
_AROUND = even_directions(60)


class Surface:
    """Lengths are in units of `scale_m`, from the surface's centroid.

    Given the triangles of its convex `hull`, only the outside counts: the centroid and the axes are the hull's, and
    there are no probes where no camera can see.
    """

    def __init__(self, mesh: Mesh, scale_m: float | None = None, hull: Array | None = None) -> None:
        triangles = mesh.triangles_m if hull is None else hull
        areas = np.linalg.norm(area_vectors(triangles), axis=1)
        self.area_m2 = float(areas.sum())
        self.centre_m = areas @ triangles.mean(axis=1) / self.area_m2
        corners = triangles - self.centre_m
        points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)  # exact for flat triangles
        moments = np.einsum("t,tpi,tpj->ij", areas / (12 * self.area_m2), points, points, optimize=True)
        variances, self.axes = np.linalg.eigh(moments)
        self.spreads_m = np.sqrt(np.maximum(variances, 0))
        self.scale_m = scale_m or 2 * float(np.linalg.norm(corners, axis=2).max())
        self.mesh = Mesh((mesh.vertices_m - self.centre_m) / self.scale_m, mesh.faces, mesh.normals)
        self._outside_only = hull is not None

    @cached_property
    def faceting(self) -> Array:
        """For each triangle, how far it may lie from the curved surface that it stands for."""
        triangles, normals = self.mesh.triangles_m, self.mesh.normals[self.mesh.faces]
        edges, turns = triangles - np.roll(triangles, 1, axis=1), normals - np.roll(normals, 1, axis=1)
        return np.abs(np.sum(edges * turns, axis=2)).max(axis=1) / 8

    @cached_property
    def probes(self) -> tuple[Array, Array, Array]:
        """Points with their normals and faceting, shuffled. Each triangle has one, so small features count too."""
        rng, triangles = np.random.default_rng(0), self.mesh.triangles_m
        areas = np.linalg.norm(area_vectors(triangles), axis=1)
        by_area = rng.choice(len(triangles), _AREA_PROBES, p=areas / areas.sum())
        chosen = rng.permutation(np.concatenate([by_area, rng.permutation(len(triangles))[:_FEATURE_PROBES]]))
        points = np.einsum("pc,pcx->px", rng.dirichlet(np.full(3, 1.5), len(chosen)), triangles[chosen])
        normals = unit(area_vectors(triangles[chosen]))
        kept = _seen_from_outside(self.mesh, points, normals) if self._outside_only else slice(None)
        return points[kept], normals[kept], self.faceting[chosen][kept]

    def offsets(self, points: Array, normals: Array, reach: float) -> tuple[Array, Array]:
        """How far along its normal each point is from this surface (NaN beyond reach), and the triangle there."""
        start = 1e-5
        inwards, outwards = (
            first_hits(self.mesh, points + sign * start * normals, -sign * normals) for sign in (1, -1)
        )
        below = inwards[0] <= outwards[0]
        offsets = np.where(below, start - inwards[0], outwards[0] - start)
        return np.where(np.abs(offsets) <= reach, offsets, np.nan), np.where(below, inwards[1], outwards[1])

    def holds(self, points: Array, normals: Array, faceting: Array, tolerance: float) -> bool:
        """Whether every point is on this surface, allowing for how both meshes cut their curves."""

        def allowed(faceting: Array, faces: Array) -> Array:
            return tolerance + np.minimum(1.5 * (faceting + self.faceting[faces]), _MOST_FACETING)

        offsets, faces = self.offsets(points, normals, np.inf)
        off = np.flatnonzero(~(np.abs(offsets) <= allowed(faceting, faces)))
        for some in np.array_split(off, 1 + len(off) // 64):
            # Beside an edge, the ray along the normal can pass by a surface that is near all the same.
            origins = (points[some] - 0.3 * tolerance * normals[some])[:, None]
            lengths, faces = first_hits(self.mesh, origins, np.broadcast_to(_AROUND, (len(some), *_AROUND.shape)))
            if not (lengths <= 1.1 * allowed(faceting[some, None], faces)).any(axis=1).all():
                return False
        return True


def _seen_from_outside(mesh: Mesh, points: Array, normals: Array) -> Array:
    """Whether a ray from either side of each point escapes."""
    step = 1e-5 * float(np.ptp(mesh.bounds_m, axis=0).max())
    left = np.arange(len(points))
    for directions in (normals, *_AROUND[::2]):
        rays = np.broadcast_to(directions, points.shape)[left]
        sides = np.sign((rays * normals[left]).sum(axis=1, keepdims=True))
        if len(left):
            left = left[np.isfinite(distances(mesh, points[left] + step * sides * normals[left], rays))]
    return ~np.isin(np.arange(len(points)), left)
