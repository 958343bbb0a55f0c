"""A scene's views with their labels, which hold for every appearance of that scene."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.frame import Labels
from ..core.plan import Shot
from ..core.seeds import leaning_low
from ..labels.bodies import Bodies
from ..labels.trace import trace
from .context import Context
from .geometry import SceneGeometry


@dataclass(frozen=True)
class View:
    """`time` counts the moments at which a scene is photographed; a rig's cameras share one.

    `labels` follow the lens. Without distortion they are the `undistorted` ones too.
    """

    image_id: int
    time: int
    shot: Shot
    bodies: Bodies
    labels: Labels
    undistorted: Labels
    exposure_ev: float


def labelled_views(geometry: SceneGeometry, image_ids: range) -> Iterator[View]:
    context, sensor, lens = geometry.context, geometry.context.recipe.sensor, geometry.context.recipe.camera.lens
    covered, exposure_error_ev = lens.covered, _light_error_ev(context)
    moments = enumerate(geometry.viewpoints)
    cameras = ((time, at.focus_m, pose) for time, at in moments for pose in at.cameras_from_world)
    for image_id, (time, focus_m, camera_from_world) in zip(image_ids, cameras, strict=False):
        instances = [instance.at(time) for instance in geometry.instances]
        bodies = Bodies([instance.body for instance in instances], geometry.backdrop)
        hidden = {index for index, instance in enumerate(instances) if instance.state == "hidden"}
        labels = undistorted = trace(bodies, lens, camera_from_world, context.slivers, hidden)
        if lens.distorts:
            undistorted = trace(bodies, lens.pinhole, camera_from_world, context.slivers, hidden)
        seen, straight = (some.depth_m[some.depth_m > 0] for some in (labels, undistorted))
        depths = np.concatenate([seen, straight[::16], [focus_m]])
        rng = context.stream("exposure", time)
        exposure_ev, seed = rng.uniform(*sensor.exposure_ev), int(rng.integers(2**29))
        shot = Shot(
            lens.cropped(covered),
            camera_from_world,
            labels.extent.shifted(-covered.left, -covered.top),
            (float(depths.min()), float(depths.max())),
            focus_m,
            seed + image_id,
            leaning_low(rng, sensor.defocus_px) * sensor.enabled,
            tuple(rng.random(3)),
            time,
        )
        yield View(image_id, time, shot, bodies, labels, undistorted, exposure_ev + exposure_error_ev)


def _light_error_ev(context: Context) -> float:
    """A station's light changes as a whole, which is the same as a change of exposure."""
    tolerance = context.recipe.station.light_tolerance if context.station else 0
    return float(np.log2(1 + tolerance * context.stream("light tolerance").uniform(-1, 1)))
