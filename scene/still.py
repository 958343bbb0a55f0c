"""A station's large pictures. What does not move is traced once, as a still; each picture traces only its parts.

A coarse render of the whole scene, divided by one of the empty station, says how the parts shade and light what is
around them. The still is multiplied by that, and the windows around the parts are laid over it.
"""

import hashlib
import pickle
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.geometry.box import Box
from ..core.geometry.camera import Camera
from ..core.geometry.transforms import Array
from ..core.plan import Room, ScenePlan, Shot
from ..labels.bodies import Bodies
from ..labels.trace import tightened, trace
from ..recipe.settings import IgnoreRegionSettings

LARGE_PX = 1_500_000
COARSE_STEP = 8
_CALL_PX = 3000  # a further render costs as much as these pixels
_DARK = 0.02  # of the mean light: in darker places the quotient would be noise


class Still(NamedTuple):
    light: Array
    coarse: Array


def emptied(plan: ScenePlan) -> ScenePlan:
    return replace(plan, instances=tuple(instance for instance in plan.instances if instance.scenery))


def steady_shot(shot: Shot) -> Shot:
    """Without what differs from scene to scene, so that a still is the same whichever scene needs it first."""
    depth_range_m = shot.focus_m / 100, 10 * shot.focus_m
    return Shot(
        shot.camera, shot.camera_from_world, shot.camera.covered, depth_range_m, shot.focus_m, 0, shot.defocus_px
    )


def still_key(plan: ScenePlan, shot: Shot) -> bytes:
    """Of all that a still shows, but the meshes, which a station never changes."""
    assert isinstance(plan.backdrop, Room)
    scenery = [(one.body.world_from_model, one.state, one.material, one.marks) for one in emptied(plan).instances]
    surfaces = [(one.uv, one.texture, one.roughness, one.metalness) for one in plan.backdrop.surfaces]
    return hashlib.sha256(pickle.dumps((scenery, surfaces, plan.backdrop.sky, plan.lamps, steady_shot(shot)))).digest()


def smaller(shot: Shot, step: int) -> Shot:
    camera = shot.camera.resized(-(-shot.camera.width // step), -(-shot.camera.height // step))
    return replace(shot, camera=camera, extent=camera.covered, defocus_px=shot.defocus_px / step)


def enlarged(light: Array, camera: Camera, method: Image.Resampling) -> Array:
    if light.shape[:2] == (camera.height, camera.width):
        return np.ascontiguousarray(light)
    planes = (Image.fromarray(np.ascontiguousarray(light[..., n])) for n in range(3))
    return np.stack([np.asarray(plane.resize((camera.width, camera.height), method)) for plane in planes], axis=-1)


class Moving:
    """Where a shot shows what the still lacks: `windows` in its pixels, and a `mask` in the coarse render's."""

    def __init__(self, plan: ScenePlan, shot: Shot, margin_px: int) -> None:
        now = (instance.at(shot.time) for instance in plan.instances if not instance.scenery)
        placed, coarse = [one.body for one in now if one.state != "hidden"], smaller(shot, COARSE_STEP).camera
        self.windows: list[Box] = []
        self.mask = np.zeros((coarse.height, coarse.width), bool)
        if not placed:
            return
        camera, view, bodies = shot.camera, shot.camera_from_world, Bodies(placed)
        boxes = (
            tightened(Box(*box), body.part, camera, view @ body.world_from_model)
            for body, box in zip(placed, bodies.windows(camera, view)[0].tolist(), strict=True)
        )
        for box in sorted((box.grown(margin_px).within(camera.covered) for box in boxes), key=lambda box: -box.area):
            self._add(box)
        self.mask = ndimage.binary_dilation(
            trace(bodies, coarse, view, IgnoreRegionSettings()).instance_map, np.ones((3, 3))
        )

    def _add(self, box: Box) -> None:
        for index, other in enumerate(self.windows):
            if (both := other.joined(box)).area <= other.area + box.area + _CALL_PX:
                self.windows[index] = both
                return
        self.windows += [box] * bool(box.area)


def shaded(still: Still, coarse: Array, on_parts: Array, camera: Camera) -> Array:
    """The still with the parts' shadows and reflections. Under the parts it has those of the nearest free pixel."""
    floor = np.float32(_DARK * still.coarse.mean() + 1e-9)
    quotient = (coarse + floor) / (still.coarse + floor)
    nearest = ndimage.distance_transform_edt(on_parts, return_distances=False, return_indices=True)
    light = enlarged(quotient[tuple(nearest)], camera, Image.Resampling.BILINEAR)
    light *= still.light + floor
    light -= floor
    return light
