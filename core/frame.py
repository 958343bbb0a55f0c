"""One image with its labels: the single record from which every format is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .geometry.box import Box
from .geometry.camera import Camera
from .geometry.transforms import Array
from .parts import Part


@dataclass(frozen=True, eq=False)
class Target:
    """A class instance whose silhouette touches the picture, hidden or not.

    `silhouette` and `visible` are masks of `window`. The canvas is three times the picture's width and height.
    """

    instance_id: int
    part: Part
    camera_from_model: Array
    window: Box
    silhouette: Array
    visible: Array
    canvas_box: Box
    canvas_px: int
    ignored: bool

    @property
    def visible_px(self) -> int:
        return int(np.count_nonzero(self.visible))

    @property
    def visible_fraction(self) -> float:
        return self.visible_px / self.canvas_px

    @property
    def visible_box(self) -> Box:
        return Box.around(self.visible, self.window.left, self.window.top)

    @property
    def silhouette_box(self) -> Box:
        return Box.around(self.silhouette, self.window.left, self.window.top)


@dataclass(frozen=True, eq=False)
class Labels:
    """`instance_map` is 0 on the backdrop, and `depth_m` is 0 where nothing is hit.

    No body reaches outside `extent`, which is in the pinhole's pixels.
    """

    camera: Camera
    camera_from_world: Array
    depth_m: Array
    instance_map: Array
    instances: dict[int, Part]
    targets: tuple[Target, ...]
    extent: Box

    @property
    def visible_targets(self) -> list[Target]:
        return [target for target in self.targets if target.visible_px]

    @property
    def class_map(self) -> Array:
        categories = np.zeros(max(self.instances, default=0) + 1, np.int32)
        categories[list(self.instances)] = [part.category_id for part in self.instances.values()]
        return categories[self.instance_map]

    def whole_picture(self, target: Target, mask: Array, order: Literal["C", "F"] = "C") -> Array:
        """One of a target's masks at the picture's size."""
        whole = np.zeros(self.depth_m.shape, np.uint8, order)
        whole[target.window.slices] = mask
        return whole


@dataclass(frozen=True, eq=False)
class Frame:
    """`colours` are sRGB bytes; `normals` are in the camera's axes.

    `keypoints` are rows of x, y and COCO's visibility, by instance id. `undistorted` is the same view for BOP, if the
    lens distorts. `sensor_image` is a picture of one channel or over 8 bits; `colours` are then its top bytes.
    """

    image_id: int
    labels: Labels
    colours: Array
    normals: Array | None = None
    sensor_depth_m: Array | None = None
    keypoints: Mapping[int, Array] = field(default_factory=dict)
    undistorted: "Frame | None" = None
    sensor_image: Array | None = None

    @property
    def picture(self) -> Array:
        """As the files hold it."""
        return self.colours if self.sensor_image is None else self.sensor_image
