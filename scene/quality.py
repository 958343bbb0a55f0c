"""What each quality asks of Cycles."""

from dataclasses import dataclass
from typing import Any

from .devices import Device

_SAMPLES_WITHOUT_DENOISER = 8  # times as many


@dataclass(frozen=True)
class Quality:
    """A room's walls fill the frame with paths, so it gets fewer samples in the same time; they denoise well."""

    room_samples: int
    hdri_samples: int
    denoising: str = "FAST"
    prefilter: str = "FAST"
    diffuse_bounces: int = 3
    seed_offset: int = 0


QUALITIES = {
    "draft": Quality(2, 3),
    "standard": Quality(6, 8),
    "high": Quality(32, 48, "BALANCED", diffuse_bounces=4),
    "reference": Quality(256, 256, "HIGH", "ACCURATE", diffuse_bounces=12, seed_offset=1),
}
METERING = Quality(12, 12, denoising="")


def configure_cycles(scene: Any, device: Device) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.resolution_percentage = 100
    render.image_settings.file_format = "OPEN_EXR"
    render.image_settings.color_mode = "RGB"
    render.image_settings.color_depth = "32"
    render.image_settings.exr_codec = "NONE"
    cycles.device = "CPU" if device.kind == "cpu" else "GPU"
    cycles.use_adaptive_sampling = False
    cycles.sampling_pattern = "TABULATED_SOBOL"  # as good as blue noise once denoised, and faster
    cycles.use_light_tree = False  # it only costs time with one lamp
    cycles.max_bounces = cycles.glossy_bounces = 12  # fewer save little, and blacken the corners of metal parts
    cycles.caustics_reflective = cycles.caustics_refractive = False
    cycles.filter_width = 1.2
    if device.denoiser:
        cycles.denoiser = device.denoiser
        cycles.denoising_use_gpu = device.denoises_on_gpu


def apply_quality(scene: Any, quality: Quality, device: Device, in_room: bool, seed: int) -> None:
    cycles = scene.cycles
    samples = quality.room_samples if in_room else quality.hdri_samples
    cycles.samples = samples * (_SAMPLES_WITHOUT_DENOISER if quality.denoising and not device.denoiser else 1)
    cycles.seed = seed + quality.seed_offset
    cycles.diffuse_bounces = quality.diffuse_bounces
    cycles.use_denoising = bool(quality.denoising and device.denoiser)
    if cycles.use_denoising:
        cycles.denoising_quality, cycles.denoising_prefilter = quality.denoising, quality.prefilter
