"""Motion blur, of a whole picture or of the parts on a belt. It is centred on the labels."""

import numpy as np
from scipy import ndimage

from ..core.frame import Labels
from ..core.geometry.box import Box
from ..core.geometry.transforms import Array
from ..core.plan import ScenePlan
from ..core.seeds import Random, leaning_low
from ..recipe.sensor import SensorSettings

_SHORTEST_PX, _LONGEST_PX = 1.0, 120.0


def smeared(light: Array, right_px: float, down_px: float) -> Array:
    if (length := np.hypot(right_px, down_px)) <= _SHORTEST_PX:
        return light
    reach = int(np.ceil(length / 2))
    path, steps = np.linspace(-0.5, 0.5, 8 * reach + 1), np.arange(-reach, reach + 1)[:, None]
    rows, columns = (np.maximum(1 - np.abs(steps - along * path), 0) for along in (down_px, right_px))
    kernel = rows @ columns.T
    return ndimage.convolve(light, (kernel / kernel.sum())[..., None], mode="nearest")


def blurred_along_belt(light: Array, labels: Labels, plan: ScenePlan, settings: SensorSettings, rng: Random) -> Array:
    """Each part by its own travel in the picture, so a nearer one more. What it does not sweep over stays sharp."""
    camera, blurred, stated_px = labels.camera, light.copy(), leaning_low(rng, settings.motion_px)
    for number, slices in enumerate(ndimage.find_objects(labels.instance_map), 1):
        if not slices or not (travel := plan.instances[number - 1].travel):
            continue
        rows, columns = np.nonzero(labels.instance_map[slices] == number)
        row, column = rows[[len(rows) // 2]] + slices[0].start, columns[[len(rows) // 2]] + slices[1].start
        point, step = camera.points(column, row, labels.depth_m[row, column]), 1e-3
        moved = point + step * labels.camera_from_world[:3, :3] @ travel.velocity_m
        frame_px = float(
            np.linalg.norm(flow := (camera.project(moved) - camera.project(point.astype(float)))[0] / step)
        )
        # A line-scan camera's shutter is open for one row's travel at most.
        length_px = min(stated_px or settings.shutter * frame_px * (camera.projection != "line_scan"), _LONGEST_PX)
        box = Box(slices[1].start, slices[0].start, slices[1].stop, slices[0].stop)
        window = box.grown(int(length_px) + 2).within(camera.pinhole.covered).slices
        path_px = flow * length_px / max(frame_px, 1e-9)
        swept = smeared((labels.instance_map[window] == number)[..., None].astype(np.float32), *path_px) > 0
        swept = ndimage.binary_dilation(swept[..., 0])  # the pixels that its edges cover in part
        blurred[window][swept] = smeared(light[window], *path_px)[swept]
    return blurred
