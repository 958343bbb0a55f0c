"""Normals for bare triangles: flat faces shade flat, curved ones smooth, and edges stay sharp."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from .mesh import Mesh, area_vectors, is_closed
from .transforms import Array, unit

CREASE_COSINE = np.cos(np.radians(35))
_NEXT = [1, 2, 0]
_FAR_M = 1e3


def shaded_mesh(vertices_m: Array, faces: Array, colours: Array | None = None, normals: Array | None = None) -> Mesh:
    """A clean mesh. Given normals are kept unless they round off sharp edges, as scanners' and MeshLab's do."""
    welded = welded_vertices(vertices_m)
    faces = _without_void_and_doubled(vertices_m, faces, welded)
    faces = _facing_outwards(vertices_m, faces)
    areas = area_vectors(vertices_m[faces])
    if normals is not None and (np.einsum("fcx,fx->fc", unit(normals)[faces], unit(areas)) > CREASE_COSINE).all():
        used, renumbered = np.unique(faces, return_inverse=True)
        new_normals = unit(normals[used])
    else:
        fan = _smooth_fans(welded[faces], unit(areas))
        weighted = (_corner_angles(vertices_m[faces])[..., None] * areas[:, None]).reshape(-1, 3)
        fan_normals = unit(np.stack([np.bincount(fan, weighted[:, axis]) for axis in range(3)], axis=1))
        key = fan.astype(np.int64)
        if colours is not None:  # two colours that meet at one point need a vertex each
            palette = np.unique(colours, axis=0, return_inverse=True)[1].ravel()
            key = key * len(vertices_m) + palette[faces.ravel()]
        _, first_corner, renumbered = np.unique(key, return_index=True, return_inverse=True)
        used, new_normals = faces.ravel()[first_corner], fan_normals[fan[first_corner]]
    return Mesh(vertices_m[used], renumbered.reshape(-1, 3), new_normals, None if colours is None else colours[used])


def softened_edges(mesh: Mesh) -> tuple[Array, Array]:
    """For shading sharp outer edges as rounded: how near each face corner is to them, and the normals they would have.

    A corner has its distance to each of its triangle's three edges, or a great one where that edge is not sharp.
    Both blend across the triangle, which costs a renderer no rays.
    """
    welded, triangles = welded_vertices(mesh.vertices_m), mesh.triangles_m
    areas = area_vectors(triangles)
    normals, edges = unit(areas), triangles[:, _NEXT] - triangles
    one, other = shared_edges(welded[mesh.faces])
    turns = np.cross(normals[one // 3], normals[other // 3])
    sharp = np.sum(normals[one // 3] * normals[other // 3], axis=1) <= CREASE_COSINE
    sharp &= np.sum(turns * edges.reshape(-1, 3)[one], axis=1) > 0
    is_sharp = np.zeros(mesh.faces.size, bool)
    is_sharp[one[sharp]] = is_sharp[other[sharp]] = True
    heights = 2 * np.linalg.norm(areas, axis=1, keepdims=True) / np.linalg.norm(edges, axis=2)
    opposite = np.eye(3)[_NEXT]  # corner by edge
    distances = np.where(is_sharp.reshape(-1, 1, 3), opposite * heights[:, None], _FAR_M)
    rounded = unit(np.stack([np.bincount(welded, mesh.normals[:, axis]) for axis in range(3)], axis=1))
    return distances, rounded[welded]


def welded_vertices(vertices: Array) -> Array:
    return np.unique(vertices + 0.0, axis=0, return_inverse=True)[1].ravel()  # adding 0.0 turns -0.0 into 0.0


def _without_void_and_doubled(vertices: Array, faces: Array, welded: Array) -> Array:
    faces = faces[area_vectors(vertices[faces]).any(axis=1)]
    first = np.unique(np.sort(welded[faces], axis=1), axis=0, return_index=True)[1]
    return faces[np.sort(first)]


def _facing_outwards(vertices: Array, faces: Array) -> Array:
    triangles = vertices[faces] - vertices.mean(axis=0)
    areas = area_vectors(triangles)
    return faces[:, ::-1] if is_closed(areas) and np.sum(areas * triangles[:, 0]) < 0 else faces


def _corner_angles(triangles: Array) -> Array:
    leaving = unit(triangles[:, _NEXT] - triangles)
    return np.arccos(np.clip(-np.sum(leaving * leaving[:, [2, 0, 1]], axis=2), -1, 1))


def shared_edges(faces: Array) -> tuple[Array, Array]:
    """Pairs of face corners, at which the same edge starts in opposite directions."""
    start, end = faces.ravel().astype(np.int64), faces[:, _NEXT].ravel().astype(np.int64)
    edge = np.minimum(start, end) * (faces.max() + 1) + np.maximum(start, end)
    order = np.argsort(edge, kind="stable")
    one, other = order[:-1], order[1:]
    shared = (edge[one] == edge[other]) & (start[one] == end[other])
    return one[shared], other[shared]


def _smooth_fans(faces: Array, face_normals: Array) -> Array:
    """Number each face corner so that corners joined across soft edges share a number."""
    end_corner = np.arange(faces.size).reshape(-1, 3)[:, _NEXT].ravel()
    one, other = shared_edges(faces)
    soft = np.sum(face_normals[one // 3] * face_normals[other // 3], axis=1) > CREASE_COSINE
    one, other = one[soft], other[soft]
    links = np.concatenate([one, end_corner[one]]), np.concatenate([end_corner[other], other])
    return joined_by(*links, faces.size)


def joined_by(one: Array, other: Array, count: int) -> Array:
    """Number `count` things so that those which these pairs link share a number."""
    graph = coo_matrix((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def connected_faces(faces: Array) -> Array:
    """Number the faces so that those which hang together by their vertices share a number."""
    return joined_by(faces.ravel(), faces[:, _NEXT].ravel(), faces.max() + 1)[faces[:, 0]]
