"""One image with its labels: the single record from which every format is written."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .camera import Camera
from .geometry import Array
from .parts import Part


class Box(NamedTuple):
    """Pixels from (left, top) up to, but not including, (right, bottom)."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: Array, left: int = 0, top: int = 0) -> "Box":
        """The box of a mask's pixels, where the mask's corner lies at (left, top)."""
        columns, rows = np.flatnonzero(mask.any(axis=0)) + left, np.flatnonzero(mask.any(axis=1)) + top
        if not len(rows):
            return cls(0, 0, 0, 0)
        return cls(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    @property
    def width(self) -> int:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> int:
        return max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def xywh(self) -> list[int]:
        return [self.left, self.top, self.width, self.height]

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def joined(self, other: "Box") -> "Box":
        if not other.area:
            return self
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))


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
    sliver: bool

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
    """`instance_map` is 0 on the backdrop, and `depth_m` is 0 where nothing is hit."""

    camera: Camera
    camera_from_world: Array
    depth_m: Array
    instance_map: Array
    instances: dict[int, Part]
    targets: tuple[Target, ...]

    @property
    def visible_targets(self) -> list[Target]:
        return [target for target in self.targets if target.visible_px]

    @property
    def class_map(self) -> Array:
        categories = np.zeros(max(self.instances, default=0) + 1, np.int32)
        categories[list(self.instances)] = [part.category_id for part in self.instances.values()]
        return categories[self.instance_map]

    def whole_picture(self, target: Target, mask: Array) -> Array:
        """One of a target's masks at the picture's size."""
        whole = np.zeros(self.depth_m.shape, np.uint8)
        whole[target.window.slices] = mask
        return whole


@dataclass(frozen=True, eq=False)
class Frame:
    """`colours` are sRGB bytes; `normals` are in the camera's axes."""

    image_id: int
    labels: Labels
    colours: Array
    normals: Array | None = None
