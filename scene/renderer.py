"""Linear pictures from Cycles. A backdrop at infinity is rendered only in the box around the parts.

A station's large pictures are put together from a still and windows around the parts: see still.py.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from ..core.errors import PartSynthError
from ..core.geometry.box import Box
from ..core.geometry.transforms import Array
from ..core.plan import Glow, Photo, Room, ScenePlan, Shot
from ..core.portable.files import remove_file
from ..sensor.exposure import thumbnail_size
from .blender_scene import BlenderScene
from .devices import Device
from .images import read_float_image
from .quality import METERING, QUALITIES, Pass, Quality, apply_pass, configure_cycles, write_as_exr
from .still import COARSE_STEP, LARGE_PX, Moving, Still, emptied, enlarged, shaded, smaller, steady_shot, still_key

_SCENES_BETWEEN_RESETS = 50  # Cycles' persistent data grows slowly unless it is dropped now and then
_BORDER_MARGIN_PX = 6
_FEATHER_PX = 4
_DENOISER_RIM_PX = 5  # it draws a faint line there
_STILL_SAMPLES = 3
_KEPT_STILLS_PX = 24_000_000  # enough for a rig's cameras
_MOST_IN_WINDOWS = 0.8  # of the picture
# People gauge a silhouette's edge, and rays beside it cost little. A large picture has more pixels along that edge.
_BACKLIT_SAMPLES, _BACKLIT_SAMPLES_IF_LARGE = 16, 4


class Renderer:
    def __init__(self, scene: Any, device: Device, scratch: Path) -> None:
        self.blender, self._device = BlenderScene(scene), device
        self._file = scratch / "render.exr"  # in the background, Blender hands out pixels only through a file
        self._scenes_shown = 0
        self._stills: dict[tuple[bytes, Quality], Still] = {}
        # Switching the denoiser off and on makes a GPU load its kernels and the denoiser anew, twice an image.
        self._keeps_denoiser = device.denoises_on_gpu and _can_read_passes()
        configure_cycles(scene, device)
        scene.render.filepath = str(self._file)

    def show(self, plan: ScenePlan) -> None:
        self._scenes_shown += 1
        self._start_afresh()
        self.blender.show(plan)
        self._plan = plan

    def _start_afresh(self) -> None:
        # What Cycles keeps, such as the order of its lamps, changes the noise of later scenes. Only the CPU's pixels
        # are promised to repeat, and a GPU takes long to start afresh.
        if self._device.kind == "cpu" or self._scenes_shown % _SCENES_BETWEEN_RESETS == 0:
            self.blender.scene.render.use_persistent_data = False
            self.blender.scene.render.use_persistent_data = True

    @property
    def stated_gain(self) -> float | None:
        return self._plan.gain

    def thumbnail(self, shot: Shot) -> Array:
        size = thumbnail_size(shot.camera)
        small = replace(shot, camera=shot.camera.resized(*size), extent=Box(0, 0, *size), defocus_px=0)
        return self.picture(small, Quality(METERING))()

    def picture(self, shot: Shot, quality: Quality) -> Callable[[], Array]:
        """Renders, and returns the step that fills in the backdrop. That needs no bpy, and can overlap a render."""
        backdrop, pixels_px = self._plan.backdrop, shot.camera.covered.area
        if isinstance(backdrop, Room) and isinstance(backdrop.sky, Glow):
            quality = quality.with_at_least(_BACKLIT_SAMPLES if pixels_px < LARGE_PX else _BACKLIT_SAMPLES_IF_LARGE)
        if self._plan.steady and quality.still_step and pixels_px >= LARGE_PX:
            moving = Moving(self._plan, shot, self._margin_px(shot))
            if sum(box.area for box in moving.windows) < _MOST_IN_WINDOWS * pixels_px:
                return self._over_still(shot, quality, moving)
        self.blender.set_camera(shot)
        # Where Cycles can draw the backdrop behind the parts it does: the denoiser cannot clean an alpha channel.
        background, transparent = self.blender.background, isinstance(backdrop, Photo)
        if not (background and (quality.parts or transparent)):
            pixels = self._render(shot, quality.whole)
            return lambda: pixels[..., :3]
        parts = self._render(shot, quality.parts or quality.whole, box := self._border(shot), transparent)
        return lambda: _over(parts if transparent else _feathered(parts, box, shot), box, background(shot))

    def save(self, path: Path, shot: Shot, gain: float) -> None:
        """The scene as a .blend, which renders this view much as the dataset has it."""
        scene = self.blender.scene
        self.blender.set_camera(shot)
        self.blender.hide_from_viewport()
        apply_pass(scene, QUALITIES["high"].whole, self._device, shot.seed)
        scene.render.use_border = scene.render.film_transparent = False
        scene.view_settings.view_transform, scene.view_settings.exposure = "Khronos PBR Neutral", math.log2(gain)
        scene.render.image_settings.media_type = "IMAGE"
        scene.render.filepath, scene.render.image_settings.file_format = "//", "PNG"
        for image in bpy.data.images:
            if image.is_dirty:
                image.pack()
        bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE")

    def _over_still(self, shot: Shot, quality: Quality, moving: Moving) -> Callable[[], Array]:
        key = still_key(self._plan, shot), quality
        self._stills[key] = still = self._stills.pop(key, None) or self._still(steady_shot(shot), quality)
        for oldest in list(self._stills)[: -max(_KEPT_STILLS_PX // shot.camera.covered.area, 1)]:
            del self._stills[oldest]
        self._start_afresh()  # or the noise would tell whether this worker had the still already
        coarse = self._coarse(replace(steady_shot(shot), time=shot.time), quality)
        self.blender.set_camera(shot)
        windows = []
        for box in moving.windows:
            border = box.grown(_DENOISER_RIM_PX).within(shot.camera.covered)
            windows.append(
                (box, self._render(shot, quality.whole, border)[box.shifted(-border.left, -border.top).slices])
            )

        def put_together() -> Array:
            light = shaded(still, coarse, moving.mask, shot.camera)
            for box, pixels in windows:
                _over(_feathered(pixels, box, shot), box, light)
            return light

        return put_together

    def _still(self, shot: Shot, quality: Quality) -> Still:
        self._start_afresh()
        self.blender.show(emptied(self._plan))
        coarse, whole = self._coarse(shot, quality), smaller(shot, quality.still_step or 1)
        self.blender.set_camera(whole)
        if self.blender.background and not any(instance.scenery for instance in self._plan.instances):
            light = self.blender.background(shot)
        else:
            light = enlarged(
                self._render(whole, quality.with_at_least(_STILL_SAMPLES).whole)[..., :3],
                shot.camera,
                Image.Resampling.BICUBIC,
            )
        self.blender.show(self._plan)
        return Still(light, coarse)

    def _coarse(self, shot: Shot, quality: Quality) -> Array:
        """With one seed for every scene, so that the noise cancels where the parts change nothing."""
        self.blender.set_camera(shot := smaller(shot, COARSE_STEP))
        return self._render(shot, quality.whole)[..., :3]

    def _margin_px(self, shot: Shot) -> int:
        return _BORDER_MARGIN_PX + math.ceil(shot.defocus_px * max(shot.focus_m / shot.depth_range_m[0], 1) / 2)

    def _border(self, shot: Shot) -> Box:
        picture = shot.camera.covered
        if self._plan.catches_shadows:
            return picture
        return shot.extent.grown(self._margin_px(shot)).within(picture)

    def _render(self, shot: Shot, settings: Pass, border: Box | None = None, transparent: bool = False) -> Array:
        """RGBA. With a border, only that part of the frame."""
        render, camera = self.blender.scene.render, shot.camera
        apply_pass(self.blender.scene, settings, self._device, shot.seed, self._keeps_denoiser)
        noisy_pass = self._keeps_denoiser and not settings.denoising
        if self._keeps_denoiser:
            write_as_exr(self.blender.scene, all_passes=noisy_pass)
        render.use_border = render.use_crop_to_border = border is not None
        render.film_transparent = transparent
        if border:  # Blender rounds its fractions down to pixels
            render.border_min_x, render.border_max_x = (np.array(border[::2]) + 0.25) / camera.width
            render.border_max_y, render.border_min_y = (camera.height - np.array(border[1::2]) + 0.25) / camera.height
        remove_file(self._file)
        try:
            bpy.ops.render.render(write_still=True, scene=self.blender.scene.name)
        except RuntimeError as error:
            raise PartSynthError(f"Cycles failed on {self._device}: {str(error).strip()}") from None
        read = _read_noisy_pass if noisy_pass else partial(read_float_image, channels=4)
        pixels = read(self._file) if self._file.exists() else None
        if pixels is None:
            raise PartSynthError(f"Cycles wrote no picture to {self._file.parent}. Is that disk full?")
        return pixels


def _can_read_passes() -> bool:
    """Blender hands out only a file's first pass. Its own builds bring OpenImageIO; a distribution's may not."""
    bpy.utils.expose_bundled_modules()
    return find_spec("OpenImageIO") is not None


def _read_noisy_pass(path: Path) -> Array | None:
    import OpenImageIO

    for number in range(OpenImageIO.ImageBuf(str(path)).nsubimages):
        part = OpenImageIO.ImageBuf(str(path), number, 0)
        if channels := [index for index, name in enumerate(part.spec().channelnames) if ".Noisy Image." in name]:
            return part.get_pixels(OpenImageIO.FLOAT)[..., channels]
    return None


def _feathered(pixels: Array, box: Box, shot: Shot) -> Array:
    """Fades out towards each side of the box that is not the picture's edge."""
    for axis, (start, end) in enumerate(((1, 3), (0, 2))):
        lines = np.moveaxis(pixels, axis, 0)
        fade = ((np.arange(min(_FEATHER_PX, len(lines))) + 0.5) / _FEATHER_PX)[:, None, None]
        for side, step in ((start, 1), (end, -1)):
            if box[side] != shot.camera.covered[side]:
                lines[::step][: len(fade)] *= fade
    return pixels


def _over(front: Array, box: Box, back: Array) -> Array:
    back[box.slices] *= 1 - front[..., 3:]
    back[box.slices] += front[..., :3]
    return back
