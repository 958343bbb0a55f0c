"""Rays against one mesh, through Embree. Instances share a mesh's tree: the rays move, not the mesh."""

from functools import cache
from typing import Any

import numpy as np
from embreex import mesh_construction, rtcore, rtcore_scene

from ..memo import while_alive
from .mesh import Mesh
from .transforms import Array

_MISS = 1e30


@cache
def _device() -> Any:
    return rtcore.EmbreeDevice()


@while_alive
def _tree(mesh: Mesh) -> Any:
    tree = rtcore_scene.EmbreeScene(_device(), robust=True)  # robust: no ray slips between two triangles
    mesh_construction.TriangleMesh(tree, mesh.vertices_m.astype(np.float32), mesh.faces.astype(np.int32))
    return tree


def _run(mesh: Mesh, origins: Array, directions: Array, **options: Any) -> Any:
    directions = np.asarray(directions, np.float32)
    origins = np.broadcast_to(np.asarray(origins, np.float32), directions.shape)
    return _tree(mesh).run(origins.reshape(-1, 3), directions.reshape(-1, 3), **options)


def distances(mesh: Mesh, origins: Array, directions: Array) -> Array:
    """How many times its direction each ray travels to its first hit; infinite for a miss."""
    found = _run(mesh, origins, directions, query="DISTANCE")
    found[found > _MISS] = np.inf
    return found.reshape(directions.shape[:-1])


def hit_normals(mesh: Mesh, origins: Array, directions: Array) -> Array:
    """The shading normal at each ray's first hit, not yet of unit length; zero for a miss."""
    hits = _run(mesh, origins, directions, output=1)
    weights = np.stack([1 - hits["u"] - hits["v"], hits["u"], hits["v"]], axis=1) * (hits["primID"] >= 0)[:, None]
    return np.einsum("rc,rcx->rx", weights, mesh.normals[mesh.faces[hits["primID"]]])


def first_hits(mesh: Mesh, origins: Array, directions: Array) -> tuple[Array, Array]:
    """Like `distances`, with the number of each triangle that is hit."""
    hits, shape = _run(mesh, origins, directions, output=1), directions.shape[:-1]
    return np.where(hits["primID"] < 0, np.inf, hits["tfar"]).reshape(shape), hits["primID"].reshape(shape)
