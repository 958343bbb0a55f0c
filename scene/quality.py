"""What each quality asks of Cycles."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # devices.py loads only after bpy
    from .devices import Device

_SAMPLES_WITHOUT_DENOISER = 8  # times as many


@dataclass(frozen=True)
class Pass:
    samples: int
    denoising: str = "FAST"
    prefilter: str = "FAST"
    diffuse_bounces: int = 3
    seed_offset: int = 0


@dataclass(frozen=True)
class Quality:
    """`parts` is for the box around them, where the backdrop needs no rendering.

    A room's walls fill the frame with paths, so the `whole` gets fewer samples in the same time; they denoise well.
    Rendering the walls apart from the parts saves nothing at equal quality, and leaves a fringe.
    A station's large pictures share a still of what does not move, with one pixel for every `still_step` each way.
    """

    whole: Pass
    parts: Pass | None = None
    still_step: int | None = None

    def with_at_least(self, samples: int) -> "Quality":
        whole, parts = (one and replace(one, samples=max(one.samples, samples)) for one in (self.whole, self.parts))
        return Quality(whole or self.whole, parts, self.still_step)


QUALITIES = {
    "draft": Quality(Pass(2), Pass(3), still_step=2),
    "standard": Quality(Pass(4, "BALANCED"), Pass(8, "BALANCED"), still_step=1),
    "high": Quality(Pass(42, "HIGH", "ACCURATE", diffuse_bounces=6), Pass(40, "HIGH", "ACCURATE", diffuse_bounces=4)),
    "reference": Quality(Pass(256, "HIGH", "ACCURATE", diffuse_bounces=12, seed_offset=1)),
}
METERING = Pass(12, denoising="")


def configure_cycles(scene: Any, device: "Device") -> None:
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.resolution_percentage = 100
    write_as_exr(scene)
    cycles.device = "CPU" if device.kind == "cpu" else "GPU"
    cycles.use_adaptive_sampling = False  # it gains no more than its extra samples would
    cycles.sampling_pattern = "BLUE_NOISE"  # 0.3 dB better once denoised
    cycles.use_light_tree = False  # it only costs time with so few lamps
    cycles.max_bounces = cycles.glossy_bounces = 12  # fewer save little, and blacken the corners of metal parts
    cycles.transparent_max_bounces = 128  # four for each vial of a pile
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.filter_width = 1.2
    if device.denoiser:
        cycles.denoiser = device.denoiser
        cycles.denoising_use_gpu = device.denoises_on_gpu


def write_as_exr(scene: Any, all_passes: bool = False) -> None:
    file = scene.render.image_settings
    file.media_type = "MULTI_LAYER_IMAGE" if all_passes else "IMAGE"
    file.file_format = "OPEN_EXR_MULTILAYER" if all_passes else "OPEN_EXR"
    file.color_mode, file.color_depth, file.exr_codec = "RGBA", "32", "NONE"


def apply_pass(scene: Any, quality: Pass, device: "Device", seed: int, keep_denoiser: bool = False) -> None:
    """With `keep_denoiser`, a pass that needs no denoising leaves the denoiser on, as it was."""
    cycles = scene.cycles
    cycles.samples = quality.samples * (_SAMPLES_WITHOUT_DENOISER if quality.denoising and not device.denoiser else 1)
    cycles.seed = seed + quality.seed_offset
    cycles.diffuse_bounces = quality.diffuse_bounces
    cycles.use_denoising = bool(device.denoiser and (quality.denoising or keep_denoiser))
    if cycles.use_denoising and quality.denoising:
        cycles.denoising_quality, cycles.denoising_prefilter = quality.denoising, quality.prefilter
