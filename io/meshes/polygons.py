"""Polygons as triangles that cover them exactly, concave ones too."""

import numpy as np

from ...core.geometry.mesh import area_vectors
from ...core.geometry.transforms import Array
from .model import UnreadableError


def check_vertices(vertices: Array, indices: Array) -> None:
    if indices.size and not (np.isfinite(vertices).all() and 0 <= indices.min() <= indices.max() < len(vertices)):
        raise UnreadableError("is damaged: it has vertices that are missing or not numbers.")


def triangulated(vertices: Array, corners: Array, sizes: Array) -> tuple[Array, Array]:
    """`corners` are all polygons' vertex numbers in a row. Gives triples of positions in it, and each one's polygon."""
    check_vertices(vertices, corners)
    sizes = sizes.astype(np.int64)
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3), np.arange(len(sizes))
    starts, counts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    polygons = np.repeat(np.arange(len(sizes)), counts)
    steps = np.arange(len(polygons)) - (np.cumsum(counts) - counts)[polygons]
    fans = starts[polygons, None] + np.column_stack([0 * steps, steps + 1, steps + 2])
    areas, normals = area_vectors(vertices[corners[fans]]), np.zeros((len(sizes), 3))
    np.add.at(normals, polygons, areas)
    # A fan covers its polygon unless one of its triangles faces backwards.
    concave = np.unique(polygons[np.sum(areas * normals[polygons], axis=1) < 0])
    kept = ~np.isin(polygons, concave)
    triangles, owners = [fans[kept]], [polygons[kept]]
    for polygon in concave:
        start = starts[polygon]
        triangles.append(start + _ears(vertices[corners[start : start + sizes[polygon]]], normals[polygon]))
        owners.append(np.full(len(triangles[-1]), polygon))
    return np.concatenate(triangles), np.concatenate(owners)


def _ears(points: Array, normal: Array) -> Array:
    import mapbox_earcut  # few files need it

    flat = np.ascontiguousarray(np.delete(points - points[0], np.abs(normal).argmax(), axis=1), float)
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3).astype(np.int64)
    return ears if area_vectors(points[ears]).sum(axis=0) @ normal > 0 else ears[:, ::-1]
