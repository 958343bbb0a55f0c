"""Linear pictures of a plan's views, from Cycles."""

import math
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import PartSynthError
from ..core.frame import Labels
from ..core.geometry import Array
from ..core.plan import ScenePlan
from ..sensor.exposure import thumbnail_size
from .devices import Device
from .images import read_float_image
from .quality import METERING, QUALITIES, Quality, apply_quality, configure_cycles
from .stage import Stage

_SCENES_BETWEEN_RESETS = 50  # Cycles' persistent data grows slowly unless it is dropped now and then


class Renderer:
    def __init__(self, scene: Any, device: Device, scratch: Path) -> None:
        self.stage, self._device = Stage(scene), device
        self._file = scratch / "render.exr"  # in the background, Blender hands out pixels only through a file
        self._scenes_shown, self._in_room = 0, False
        configure_cycles(scene, device)
        scene.render.filepath = str(self._file)

    def show(self, plan: ScenePlan) -> None:
        self._scenes_shown += 1
        if self._scenes_shown % _SCENES_BETWEEN_RESETS == 0:
            self.stage.scene.render.use_persistent_data = False
            self.stage.scene.render.use_persistent_data = True
        self.stage.show(plan)
        self._in_room = bool(plan.surfaces)

    def thumbnail(self, labels: Labels, seed: int) -> Array:
        self.stage.look(labels)
        render = self.stage.scene.render
        render.resolution_x, render.resolution_y = thumbnail_size(labels.camera)
        return self._render(METERING, seed)

    def picture(self, labels: Labels, seed: int, quality: str) -> Array:
        self.stage.look(labels)
        return self._render(QUALITIES[quality], seed)

    def save(self, path: Path, labels: Labels, seed: int, gain: float) -> None:
        """The scene as a .blend of its own, which renders this view much as the dataset has it."""
        scene = self.stage.scene
        self.stage.look(labels)
        apply_quality(scene, QUALITIES["high"], self._device, self._in_room, seed)
        scene.view_settings.view_transform, scene.view_settings.exposure = "Khronos PBR Neutral", math.log2(gain)
        scene.render.filepath, scene.render.image_settings.file_format = "//", "PNG"
        for image in bpy.data.images:
            if image.is_dirty:
                image.pack()
        bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE")

    def _render(self, quality: Quality, seed: int) -> Array:
        apply_quality(self.stage.scene, quality, self._device, self._in_room, seed)
        self._file.unlink(missing_ok=True)
        try:
            bpy.ops.render.render(write_still=True, scene=self.stage.scene.name)
        except RuntimeError as error:
            raise PartSynthError(f"Cycles failed on {self._device}: {str(error).strip()}") from None
        pixels = read_float_image(self._file) if self._file.exists() else None
        if pixels is None:
            raise PartSynthError(f"Cycles wrote no picture to {self._file.parent}. Is that disk full?")
        return pixels
