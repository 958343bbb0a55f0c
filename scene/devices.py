"""Choose the device that Cycles renders and denoises on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import _cycles
import bpy

from ..core.errors import InputError
from ..recipe.settings import GPU_KINDS


@dataclass(frozen=True)
class Device:
    """`denoiser` is Cycles' name for it, or empty in a Blender that was built without one."""

    kind: str
    names: tuple[str, ...]
    denoiser: str
    denoises_on_gpu: bool

    def __str__(self) -> str:
        denoiser = {"OPENIMAGEDENOISE": "OpenImageDenoise", "OPTIX": "the OptiX denoiser"}.get(self.denoiser)
        where = "GPU" if self.denoises_on_gpu else "CPU"
        denoising = f"{denoiser} on the {where}" if denoiser else "no denoiser in this Blender, so more samples"
        return f"{self.kind.upper()} ({', '.join(self.names)}), {denoising}"


def choose_kind(requested: str, gpus_of: Callable[[str], Sequence[object]]) -> str:
    """Cycles would fall back to the CPU without a word, so a GPU that is named must be found here."""
    if requested == "auto":
        return next((kind for kind in GPU_KINDS if gpus_of(kind)), "cpu")
    if requested != "cpu" and not gpus_of(requested):
        found = [*(kind for kind in GPU_KINDS if gpus_of(kind)), "cpu"]
        raise InputError(
            f"render.device: Cycles finds no {requested} device here. Check the GPU's driver, "
            f"or use one that it finds: {', '.join(found)}."
        )
    return requested


def choose_denoiser(kind: str, oidn_built: bool, oidn_on_gpu: bool, optix_on_gpu: bool) -> tuple[str, bool]:
    """OpenImageDenoise first: its pictures match the CPU's, and it needs no extra file from the driver."""
    if kind != "cpu" and oidn_built and oidn_on_gpu:
        return "OPENIMAGEDENOISE", True
    if kind != "cpu" and optix_on_gpu:
        return "OPTIX", True
    return "OPENIMAGEDENOISE" if oidn_built else "", False


def gpus_for_worker[Gpu](gpus: Sequence[Gpu], worker: int, workers: int) -> Sequence[Gpu]:
    """Workers take the GPUs in turn. With fewer workers than GPUs, each takes several, so that none is idle."""
    return gpus[worker % len(gpus) :: workers]


def activate_device(requested: str, worker: int = 0, workers: int = 1) -> Device:
    """For one `worker` of so many. Changes this process's preferences, so it belongs in a worker."""
    preferences: Any = bpy.context.preferences.addons["cycles"].preferences
    built = {identifier.lower() for identifier, *_ in preferences.get_device_types(bpy.context)}

    def gpus_of(kind: str) -> list[Any]:
        entries = preferences.get_devices_for_type(kind.upper()) if kind in built else []
        return [entry for entry in entries if entry.type == kind.upper()]

    kind = choose_kind(requested, gpus_of)
    if kind == "cpu":
        preferences.compute_device_type = "NONE"
        names = [name for name, type_name, *_ in _cycles.available_devices("NONE") if type_name == "CPU"]
    else:
        preferences.compute_device_type = kind.upper()
        chosen = {entry.id: entry.name for entry in gpus_for_worker(gpus_of(kind), worker, workers)}
        names = list(chosen.values())
        for entry in preferences.devices:
            entry.use = entry.type == kind.upper() and entry.id in chosen
        if not preferences.has_active_device():
            raise InputError(f"render.device: Cycles lists a {kind} device but cannot use it. Update its driver.")
    on_gpu = preferences.has_oidn_gpu_devices(), preferences.has_optixdenoiser_gpu_devices()
    return Device(kind, tuple(names), *choose_denoiser(kind, _cycles.with_openimagedenoise, *on_gpu))
