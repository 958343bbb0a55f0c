"""What one format says about one image."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ...core.geometry.box import Box
from ...core.geometry.transforms import Array
from ...io.images import load_picture
from ..faults import Faults


@dataclass(eq=False)
class Instance:
    """A target with at least one visible pixel. A format leaves None what it does not hold.

    `pose_m` is camera from model, and `bounds_m` the model's box in that frame. BOP's model lies at
    `model_in_part_m` in the part frame, which HDF5's poses are of.
    """

    category_id: int
    box: tuple[float, ...]
    mask: Array | None = None
    visible: float | None = None
    ignored: bool | None = None
    pose_m: Array | None = None
    bounds_m: Array | None = None
    model_in_part_m: Array = field(default_factory=lambda: np.zeros(3))
    track_id: int | None = None


@dataclass(eq=False)
class Reading:
    format: str
    instances: list[Instance]
    picture: Array | None = None
    picture_path: Path | None = None
    depth_m: Array | None = None
    depth_step_m: float = 0.0
    camera_matrix: Array | None = None
    instance_map: Array | None = None
    sensor_image: Array | None = None


def box_of(mask: Array) -> tuple[float, ...]:
    return tuple(Box.around(mask).xywh)


def is_rotation(matrix: Array) -> bool:
    return bool(np.abs(matrix @ matrix.T - np.eye(3)).max() < 1e-4 and np.linalg.det(matrix) > 0)


def read_pixels(path: Path, mode: str | None = None) -> Array:
    """The numbers of a depth image or a mask, as they are stored."""
    _verify_png(path)
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


def _verify_png(path: Path) -> None:
    """Decoding alone overlooks a lost end and wrong checksums."""
    with path.open("rb") as file:
        if file.read(4) == b"\x89PNG":
            Image.open(file).verify()


class Pictures:
    """Decodes an image's picture once, though several formats link to it."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._known: dict[Path, Array | None] = {}

    def read(self, path: Path, labelled_size: tuple[int, int] | None = None) -> Array | None:
        """`labelled_size` is the width and height that the labels state."""
        if path not in self._known:
            self._known[path] = None
            with self._faults.reading(path):
                same = (pixels for other, pixels in self._known.items() if pixels is not None and path.samefile(other))
                self._known[path] = next(same, None)
                if self._known[path] is None:
                    _verify_png(path)
                    self._known[path] = np.asarray(load_picture(path, labelled_size))
        return self._known[path]
