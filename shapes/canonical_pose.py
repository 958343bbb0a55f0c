"""One pose for all those in which a symmetric part looks the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.geometry.transforms import MM_PER_M, Array, pose, unit
from .alignment import turns_about

# Oblique, so that no usual view, such as one from straight above, lies where two poses tie.
_REFERENCE = Rotation.from_euler("xyz", (143, 17, 11), degrees=True).as_matrix()


def canonical_pose(camera_from_model: Array, symmetries: Mapping[str, Any]) -> Array:
    """The equivalent pose whose rotation is nearest to a fixed one. `symmetries` are as BOP lists them."""
    motions = np.reshape([np.eye(4).ravel(), *symmetries.get("symmetries_discrete", ())], (-1, 4, 4))
    motions[:, :3, 3] /= MM_PER_M
    poses, round_about = camera_from_model @ motions, symmetries.get("symmetries_continuous", ())
    if round_about:
        axis, offset_m = unit(np.array(round_about[0]["axis"], float)), np.divide(round_about[0]["offset"], MM_PER_M)
        for matrix in poses:
            wanted = matrix[:3, :3].T @ _REFERENCE
            turn = wanted if len(round_about) > 1 else _nearest_turn(axis, wanted)
            matrix @= pose(turn, offset_m - turn @ offset_m)
    return poses[np.sum(poses[:, :3, :3] * _REFERENCE, axis=(1, 2)).argmax()]


def _nearest_turn(axis: Array, rotation: Array) -> Array:
    """Of the turns about the axis."""
    *vector, scalar = Rotation.from_matrix(rotation).as_quat()
    return turns_about(axis, 2 * np.arctan2([axis @ vector], scalar))[0]
