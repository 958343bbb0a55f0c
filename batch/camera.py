"""A recipe's camera, sensor and outputs, resolved and held against each other before anything is rendered."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError
from ..core.geometry.transforms import Array
from ..io.calibration.reader import calibrated
from ..io.datasets.formats.tiles import tile_count
from ..procedures.camera.framing import mount_pose
from ..recipe.camera import PARALLEL, SIDE, CameraSettings
from ..recipe.data_sheet import check_optics, resolved
from ..recipe.sensor import BITS
from ..recipe.settings import OUTPUTS, Recipe

_MOST_TILT_DEG = 15
_MOST_TILES = 2000


def with_camera(recipe: Recipe) -> tuple[Recipe, list[str]]:
    """Also returns what to tell the user."""
    check_optics(recipe.camera)
    if recipe.camera.mount_m == recipe.camera.look_at_m:
        raise InputError("camera.mount_m is the point that it looks at. Give the camera's place, like [0, 0, 1].")
    camera = resolved(calibrated(recipe.camera))
    if max(camera.lens.covered.xywh[2:]) > 2 * SIDE.high:  # also refuses a distortion that cannot be undone
        raise InputError("camera.distortion: so strong a distortion needs too large a render. Lower camera.width.")
    notes, cameras = camera.lens.notes, 1 + len(camera.rig)
    on_belt = any(map(recipe.is_sequence, recipe.procedures or ()))
    if camera.projection == "line_scan" and on_belt:
        camera = _across_the_belt(camera, np.array(recipe.station.belt_mm_per_frame or (1, 0, 0)))
    if camera.projection in PARALLEL and recipe.depth_sensor.enabled:
        raise InputError(f"depth_sensor measures disparity, which a {camera.projection} camera lacks. Switch it off.")
    if (views := -(-recipe.views_per_scene // cameras) * cameras) != recipe.views_per_scene:
        notes.append(f"Each scene has {views} views, so that all {cameras} cameras of the rig take their turn.")
    if (camera.mount_m or "station" in recipe.mix) and views > cameras and not on_belt:
        notes.append(f"A fixed mount sees a scene much the same each time. Consider views_per_scene: {cameras}.")
    _check_sensor(recipe)
    _check_tiles(recipe, camera)
    outputs = _outputs(recipe.outputs, camera, on_belt)
    if "bop" in recipe.outputs and "bop" not in outputs:
        notes.append(f"BOP is left out: it cannot describe a {camera.projection} camera.")
    return replace(recipe, camera=camera, views_per_scene=views, outputs=outputs), notes


def _outputs(outputs: tuple[str, ...], camera: CameraSettings, on_belt: bool) -> tuple[str, ...]:
    if outputs == OUTPUTS:
        outputs = tuple(name for name in outputs if name != "bop" or camera.projection not in PARALLEL)
        outputs += ("mot",) * on_belt
    if "mot" in outputs and not on_belt:
        raise InputError("outputs: mot holds tracks, which only the procedure station with `feed: belt` has.")
    if "bop" in outputs and camera.projection in PARALLEL:
        raise InputError(f"outputs: BOP knows only pinhole cameras, and this one is {camera.projection}. Remove bop.")
    return outputs


def _check_sensor(recipe: Recipe) -> None:
    sensor = recipe.sensor
    if sensor.bits not in BITS:
        raise InputError(f"sensor.bits must be one of {', '.join(map(str, BITS))}, not {sensor.bits}.")
    if sensor.mosaic and sensor.channels == "mono":
        raise InputError(
            "sensor.mosaic: a mono sensor has no colour filter. For the raw mosaic, use `channels: bayer`."
        )
    if recipe.files.picture != "png" and (sensor.bits > 8 or sensor.channels == "bayer"):
        lost = (
            f"sensor.bits: JPEG holds 8, not {sensor.bits}"
            if sensor.bits > 8
            else "sensor.channels: JPEG spoils a mosaic"
        )
        raise InputError(f"{lost}. Set files.picture to png.")


def _check_tiles(recipe: Recipe, camera: CameraSettings) -> None:
    if (count := tile_count(camera.pinhole, recipe.files)) > _MOST_TILES:
        raise InputError(f"files.tile_px: an image would have {count:,} tiles, and the limit is {_MOST_TILES:,}.")


def _across_the_belt(camera: CameraSettings, travel: Array) -> CameraSettings:
    """Turned so that its line lies across the belt. Without a mount it looks straight down."""
    from_above = replace(camera, mount_m=(0, 0, 1), look_at_m=(0, 0, 0))
    x, y, z = mount_pose(replace(camera if camera.mount_m else from_above, mount_roll_deg=0))[:3, :3] @ travel
    if (tilt_deg := np.degrees(np.arctan2(abs(z), np.hypot(x, y)))) > _MOST_TILT_DEG:
        raise InputError(
            f"camera.mount_m: a line-scan camera may lean at most {_MOST_TILT_DEG} degrees along the belt, and this "
            f"one leans {tilt_deg:.0f}. Move it along the belt, to above camera.look_at_m."
        )
    return replace(camera, mount_roll_deg=round(float(np.degrees(np.arctan2(-x, y))), 6))
