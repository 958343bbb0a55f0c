"""From a view and its render to the frame that the writers get. No bpy, so it runs beside the next render."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.colour import luminance
from ...core.frame import Frame, Labels, Target
from ...core.geometry.lens import DistortedCamera
from ...core.geometry.transforms import Array, inverse
from ...core.plan import ScenePlan
from ...core.seeds import stream
from ...core.task import SceneTask
from ...labels.keypoints import keypoints_of
from ...labels.trace import surface_normals
from ...procedures.views import View
from ...recipe.settings import Recipe
from ...sensor.depth import measured_depth
from ...sensor.develop import develop, exposed, in_three_channels
from ...sensor.distortion import through_lens, through_pinhole
from ...sensor.motion import blurred_along_belt
from ...shapes.canonical_pose import canonical_pose
from ...shapes.symmetry import listed_symmetries


def make_frame(recipe: Recipe, task: SceneTask, plan: ScenePlan, view: View, linear: Array, gain: float) -> Frame:
    number, camera, sensor = view.image_id - task.image_ids.start, view.labels.camera, recipe.sensor
    light = exposed(luminance(linear)[..., None] if sensor.channels == "mono" else linear, gain)
    shine = np.array([0, *(instance.material.shine for instance in plan.instances)])

    def frame(labels: Labels, picture: Array) -> Frame:
        on_belt = recipe.is_sequence(task.procedure)
        if on_belt and sensor.enabled:
            picture = blurred_along_belt(picture, labels, plan, sensor, stream(recipe.seed, task.index, "belt blur"))
        # A rig's cameras share all but their noise, and so do a belt's frames.
        flaws = stream(recipe.seed, task.index, "sensor", 0 if on_belt else view.time)
        others = replace(sensor, motion_px=(0, 0)) if on_belt else sensor
        picture = develop(picture, others, flaws, stream(recipe.seed, task.index, "sensor noise", number))
        colours = in_three_channels((picture >> 8).astype(np.uint8) if sensor.bits > 8 else picture)
        normals = depth_m = None
        if recipe.files.normals or recipe.depth_sensor.enabled:
            normals = surface_normals(view.bodies, labels)
        if normals is not None and recipe.depth_sensor.enabled:
            rng = stream(recipe.seed, task.index, "depth sensor", number)
            depth_m = measured_depth(labels, normals, shine, view.shot.focus_m, recipe.depth_sensor, rng)
        made = Frame(view.image_id, labels, colours, normals if recipe.files.normals else None, depth_m)
        return made if picture is colours else replace(made, sensor_image=picture)

    made = frame(view.labels, through_lens(light, camera) if isinstance(camera, DistortedCamera) else light)
    if isinstance(camera, DistortedCamera) and "bop" in recipe.outputs:
        made = replace(made, undistorted=frame(view.undistorted, through_pinhole(light, camera)))
    if recipe.keypoints.enabled:
        given_mm = {recipe.class_ids[name]: np.array(points) for name, points in recipe.keypoints.points.items()}
        keypoints = keypoints_of(view.bodies, view.labels, given_mm, partial(_keypoint_pose, recipe))
        made = replace(made, keypoints=keypoints)
    return made


def _keypoint_pose(recipe: Recipe, target: Target) -> Array:
    part = target.part
    name = next(name for name, number in recipe.class_ids.items() if number == part.category_id)
    symmetries = listed_symmetries(part, name, recipe.symmetry, recipe.materials.keep_own_look)
    return canonical_pose(target.camera_from_model @ inverse(part.bop_from_model), symmetries) @ part.bop_from_model
