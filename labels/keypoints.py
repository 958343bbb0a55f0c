"""Where given points of each target appear, and whether they can be seen."""

from collections.abc import Callable, Mapping

import numpy as np

from ..core.frame import Labels, Target
from ..core.geometry.transforms import MM_PER_M, UNIT_BOX_CORNERS, Array, apply, inverse
from ..core.parts import Part
from .bodies import Bodies
from .sight import first_obstacle

OUTSIDE, HIDDEN, VISIBLE = 0, 1, 2
_DEPTH_TOLERANCE = 0.01  # of the part's size: a point on a curve can lie just beneath the mesh's facets


def keypoints_of(
    bodies: Bodies, labels: Labels, given_mm: Mapping[int, Array], pose_of: Callable[[Target], Array]
) -> dict[int, Array]:
    """Rows of x, y and visibility by instance id, where pixel centres lie at integers. `given_mm` is by class id.

    `pose_of` chooses among the poses in which a target looks the same.
    """
    found, world_from_camera = {}, inverse(labels.camera_from_world)
    shown = [number - 1 for number in labels.instances]
    for target in labels.visible_targets:
        points = apply(pose_of(target), _model_points(target.part, given_mm))
        in_front = points[:, 2] > 1e-9
        points[~in_front] = (0, 0, 1)
        pixels = labels.camera.pinhole.project(points)
        inside = in_front & labels.camera.shows(pixels)
        origins, _ = labels.camera.pinhole.rays(pixels[:, 0], pixels[:, 1], labels.camera_from_world)
        lines = apply(world_from_camera, points) - origins
        reached = first_obstacle(bodies, shown, origins, lines)
        seen = (1 - reached) * np.linalg.norm(lines, axis=1) <= _DEPTH_TOLERANCE * target.part.size_m
        rows = np.column_stack([labels.camera.project(points), np.where(seen, VISIBLE, HIDDEN)])
        found[target.instance_id] = np.where(inside[:, None], rows, OUTSIDE)
    return found


def _model_points(part: Part, given_mm: Mapping[int, Array]) -> Array:
    if part.category_id in given_mm:
        return apply(part.model_from_part, given_mm[part.category_id] / MM_PER_M)
    return UNIT_BOX_CORNERS * part.mesh.bounds_m[1]
