"""A BOP model, ray-cast at its stated pose, held against the masks and the depth."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.box import Box
from ..core.geometry.camera import Camera
from ..core.geometry.mesh import Mesh
from ..core.geometry.transforms import Array, apply
from ..io.meshes.mesh_file import read_mesh
from ..labels.trace import depth_along
from .faults import Faults
from .readers.reading import Instance, Reading

_MOST_RAYS = 20_000


@lru_cache(maxsize=256)
def _model(path: Path) -> Mesh:
    return read_mesh(path, "mm").mesh


def check_posed_model(
    number: int,
    path: Path,
    instance: Instance,
    whole: Array,
    shared: Array,
    info: Any,
    reading: Reading,
    faults: Faults,
) -> None:
    """A large part is sampled on a grid. Its depth is sampled with it, so even a small shift of the pose shows.

    Its `shared` pixels, which are those of glass, may have another part's depth.
    """
    matrix, depth, pose_m = reading.camera_matrix, reading.depth_m, instance.pose_m
    assert matrix is not None and depth is not None and pose_m is not None and instance.mask is not None
    mesh, (height, width) = _model(path), whole.shape
    camera = Camera(width, height, matrix[0, 0], matrix[1, 1], matrix[0, 2], matrix[1, 2])
    picture, canvas = Box(0, 0, width, height), Box(-width, -height, 2 * width, 2 * height)
    points = apply(pose_m, mesh.vertices_m)
    if points[:, 2].min() > 0:
        pixels = np.clip(camera.project(points), -1e6, 1e6)
        canvas = canvas.within(Box(*map(int, np.floor(pixels.min(axis=0))), *map(int, pixels.max(axis=0) + 2)))

    def cast(window: Box) -> tuple[Array, tuple[slice, slice], int]:
        step = 1 + int(np.sqrt(window.area / _MOST_RAYS))
        grid = slice(window.top + step // 2, window.bottom, step), slice(window.left + step // 2, window.right, step)
        rows, columns = np.ogrid[grid]
        return depth_along(mesh, camera, pose_m, columns, rows), grid, step

    window = Box.around(whole).joined(canvas.within(picture))
    if not faults.expect(whole.any(), "mask", f"BOP's instance {number} has an empty silhouette"):
        return
    model_depth, grid, step = cast(window)
    hit, visible, scene_depth = np.isfinite(model_depth), instance.mask[grid], depth[grid]
    slack = reading.depth_step_m + 2e-4 * np.where(hit, model_depth, 0)
    allowed = 2 + 0.002 * np.count_nonzero(hit)
    wrong = np.count_nonzero(hit != whole[grid])
    what = f"BOP's instance {number} ({path.stem})"
    if not faults.expect(wrong <= allowed, "pose", f"{what} posed there misses its mask by about {wrong * step**2} px"):
        return
    gaps = np.abs(scene_depth - model_depth)[own := visible & hit & ~shared[grid]]
    if np.count_nonzero(gaps > slack[own]) > 2 + 0.01 * len(gaps):
        faults.add("pose", f"{what} posed there is {1000 * np.median(gaps):.3g} mm from the depth map")
    unhidden = hit & ~visible & ((scene_depth == 0) | (scene_depth > model_depth + slack))
    faults.expect(np.count_nonzero(unhidden) <= allowed, "mask", f"{what} is marked hidden where nothing is before it")

    count, tolerance = np.count_nonzero(whole), 0.0
    if canvas.within(picture) != canvas:
        model_depth, _, step = cast(canvas)
        hit = np.isfinite(model_depth)
        border = np.count_nonzero(np.diff(hit, axis=0)) + np.count_nonzero(np.diff(hit, axis=1))
        count = np.count_nonzero(hit) * step**2
        tolerance = (step - 1) * step * (border + 50) + 0.01 * info["px_count_all"] + 3
    detail = f"instance {number} has px_count_all {info['px_count_all']}, but its model gives about {count}"
    faults.expect(abs(count - info["px_count_all"]) <= tolerance, "scene_gt_info", detail)
