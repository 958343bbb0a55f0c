"""Do the formats say the same about an image?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PIL import Image

from ..core.geometry.transforms import Array, apply
from ..io.datasets.outlines import oriented_box
from ..io.picture_depth import deep_values, is_deep
from ..recipe.sensor import SensorSettings
from ..recipe.settings import IgnoreRegionSettings, Recipe
from .faults import DISAGREE, Faults
from .readers.reading import Instance, Reading

_YOLO_ROUNDING_PX = 0.02


def check_camera(reading: Reading, recipe: Recipe, faults: Faults) -> bool:
    """Returns whether its arrays have the camera's size, without which they cannot be compared."""
    camera = recipe.camera.lens
    if (matrix := reading.camera_matrix) is not None:
        same = np.allclose(matrix, camera.matrix, rtol=0, atol=1e-3)
        faults.expect(same, "camera", f"{reading.format}'s K is {matrix.ravel().tolist()}, not the recipe's")
    arrays = (reading.picture, reading.depth_m, *(instance.mask for instance in reading.instances))
    sized = all(array is None or array.shape[:2] == (camera.height, camera.width) for array in arrays)
    return faults.expect(sized, "picture size", f"{reading.format} is not {camera.width} x {camera.height}")


def check_sensor(reading: Reading, sensor: SensorSettings, faults: Faults) -> None:
    """That the picture's file and HDF5's copy have the recipe's channels and bits, and the same values."""
    if sensor.channels == "rgb" and sensor.bits == 8:
        return
    copies = {} if reading.instance_map is None else {"HDF5's sensor_image": reading.sensor_image}
    if (path := reading.picture_path) and reading.picture is not None:
        with faults.reading(path), Image.open(path) as image:
            copies[faults.name_of(path)] = deep_values(image, path).squeeze() if is_deep(image) else np.asarray(image)
    for name, values in copies.items():
        fits = (
            values is not None
            and (values.ndim == 3, values.itemsize > 1) == (sensor.channels == "rgb", sensor.bits > 8)
            and not np.bitwise_or.reduce(values, axis=None) % 2 ** (-sensor.bits % 8)
        )
        faults.expect(fits, "sensor", f"{name} is not {sensor.channels} with {sensor.bits} bits")
    if len(copies) == 2 and path and path.suffix == ".png":
        one, other = map(np.asarray, copies.values())
        faults.expect(np.array_equal(one, other), DISAGREE, f"{' and '.join(copies)} differ")


def check_agreement(
    one: Reading,
    other: Reading,
    recipe: Recipe,
    slivers: IgnoreRegionSettings,
    names: Mapping[int, str],
    faults: Faults,
) -> None:
    """`one` is the richer format."""
    both = f"{one.format} and {other.format}"
    if one.picture is not None and other.picture is not None and one.picture is not other.picture:
        lossy = recipe.files.picture == "jpg" and "HDF5" in (one.format, other.format)
        if lossy:
            same = np.abs(_blocks(one.picture) - _blocks(other.picture)).mean() < 1 + 60 / recipe.files.jpeg_quality
        else:
            same = np.array_equal(one.picture, other.picture)
        faults.expect(same, DISAGREE, f"{both} hold different pictures")
    if one.depth_m is not None and other.depth_m is not None:
        gap = float(np.abs(one.depth_m - other.depth_m).max())
        faults.expect(gap <= 1.01 * (one.depth_step_m + other.depth_step_m), "depth", f"{both} differ by {gap:.3g} m")

    unmatched = list(one.instances)
    if other.format == "YOLO" and recipe.files.yolo == "oriented":
        unmatched = [replace(label, box=_around_oriented(label.mask)) for label in unmatched if label.mask is not None]
    for instance in other.instances:
        name = f"'{names.get(instance.category_id, instance.category_id)}' at {np.round(instance.box, 1).tolist()}"
        near = [label for label in unmatched if np.abs(np.subtract(label.box, instance.box)).max() < _YOLO_ROUNDING_PX]
        if faults.expect(near, DISAGREE, f"{other.format} has {name}, and {one.format} has nothing there"):
            match = max(near, key=lambda hit: (_same_mask(hit, instance), hit.category_id == instance.category_id))
            unmatched.remove(match)
            other_name = names.get(match.category_id, match.category_id)
            detail = f"{other.format} has {name}, and {one.format} calls it '{other_name}'"
            faults.expect(match.category_id == instance.category_id, "wrong class", detail)
            for what in _differences(match, instance):
                faults.add("pose" if what == "pose" else DISAGREE, f"{both} differ in the {what} of {name}")
    for label in unmatched:
        if other.format != "YOLO" or _must_be_in_yolo(label, slivers):
            name = f"'{names.get(label.category_id)}' at {list(label.box)}"
            faults.add(DISAGREE, f"{other.format} lacks {name}, which {one.format} has")


def _around_oriented(mask: Array) -> tuple[float, ...]:
    corners = oriented_box(mask)
    return *corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()


def _blocks(picture: Array) -> Array:
    """Means of 8 x 8 pixels, which JPEG keeps best."""
    return np.asarray(Image.fromarray(picture).reduce(8).convert("L"), float)


def _same_mask(one: Instance, other: Instance) -> bool:
    return one.mask is None or other.mask is None or np.array_equal(one.mask, other.mask)


def _differences(one: Instance, other: Instance) -> list[str]:
    found = [] if _same_mask(one, other) else ["mask"]
    if one.visible is not None and other.visible is not None and abs(one.visible - other.visible) > 1e-3:
        found.append("visible fraction")
    if None not in (one.ignored, other.ignored) and one.ignored != other.ignored:
        found.append("ignore flag")
    if None not in (one.track_id, other.track_id) and one.track_id != other.track_id:
        found.append("track id")
    if one.pose_m is not None and other.pose_m is not None:  # BOP and HDF5
        gap = np.linalg.norm(apply(other.pose_m, one.model_in_part_m) - one.pose_m[:3, 3])
        if gap > 1e-5 * np.linalg.norm(one.pose_m[:3, 3]) or np.abs(one.pose_m - other.pose_m)[:3, :3].max() > 1e-4:
            found.append("pose")
    return found


def _must_be_in_yolo(instance: Instance, slivers: IgnoreRegionSettings) -> bool:
    """HDF5 has no visible fractions, so only an instance that is no ignore region at any fraction is sure."""
    if instance.ignored is None and instance.mask is not None:
        return not slivers.is_ignored(int(np.count_nonzero(instance.mask)), 0, instance.mask.size)
    return not instance.ignored
