"""What a child process can be asked to do. Each role imports only what it needs."""

import pickle
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import INSTALL_WITH_BLENDER, importing
from ...process.parent import Parent
from ...recipe.settings import Recipe

if TYPE_CHECKING:
    from ...core.frame import Frame
    from ..job import Job
    from ..scheduling.parallelism import Parallelism

_LATEST_PICTURE_EVERY_S = 1.0
_LONGEST_IDLE_S = 600  # or a cluster would keep the workers of a run that was killed


def render_scenes(parent: Parent, requested_device: str) -> None:
    """Says what it renders with, and takes a briefing. Then it takes assets to check and scenes to make."""
    bpy, device = _start_blender(requested_device)
    from ...core.plan import Assets
    from ...io.overlays import write_overlay
    from ...scene.devices import activate_device
    from ...scene.images import check_assets
    from .heartbeat import report_signs_of_life
    from .scene_maker import SceneMaker

    gpus = 0 if device.kind == "cpu" else len(device.names)
    parent.report("done", device=str(device), gpus=gpus, blender=bpy.app.version_string)
    setup, seat, seats, threads = parent.next_order()
    inputs = pickle.loads(setup.packed_inputs)
    bpy.context.scene.render.threads_mode, bpy.context.scene.render.threads = "FIXED", threads
    device = activate_device(device.kind, seat, seats)
    maker = SceneMaker(inputs, setup.out, device, parent.scratch, setup.job_digest, setup.model_ids)
    report_signs_of_life(parent)
    shown_at = 0.0
    image_times: list[float] = []

    def on_image(frame: "Frame") -> None:
        nonlocal shown_at
        image_times.append(time.monotonic())
        if setup.latest_picture and time.monotonic() - shown_at > _LATEST_PICTURE_EVERY_S:
            write_overlay(setup.latest_picture, frame, inputs.library.class_names)
            shown_at = time.monotonic()
        parent.report("image", image_id=frame.image_id)

    while True:
        order = parent.next_order(_LONGEST_IDLE_S)
        if isinstance(order, Assets):
            check_assets(order)
            parent.report("done")
            continue
        image_times.clear()
        start, seconds = time.monotonic(), maker.make(order, on_image)
        parent.report("done", seconds=seconds, first_image_s=image_times[0] - start, scene_s=time.monotonic() - start)


def run_job(
    parent: Parent,
    recipe: Recipe,
    out: Path,
    parallelism: "Parallelism",
    latest_picture: Path,
    stated: frozenset[str] = frozenset(),
) -> None:
    """The whole job, for a sidebar that must stay responsive."""
    from ..generate import generate, raise_if_faulty

    class Relay:
        def note(self, text: str) -> None:
            parent.report("note", text=text)

        def started(self, job: "Job", device: str, images_done: int, images: int) -> None:
            parent.report("started", device=device, done=images_done, total=images)

        def image_done(self, image_id: int) -> None:
            parent.report("image")

        def checked(self, images: int, total: int) -> None:
            parent.report("checked", images=images)

    result = generate(recipe, out, Relay(), parallelism, latest_picture=latest_picture, stated=stated)
    raise_if_faulty(out, result)
    parent.report("done", counts=result["counts"])


def estimate_job(parent: Parent, recipe: Recipe, out: Path, parallelism: "Parallelism") -> None:
    from ..estimate import estimate

    parent.report("done", text=str(estimate(recipe, out, parallelism)))


def show_scene(parent: Parent, recipe: Recipe, procedure: str, turn: int, blend: Path, picture: Path | None) -> None:
    _, device = _start_blender(recipe.render.device)
    from .sample import make_sample

    parent.report(
        "done", device=str(device), **make_sample(recipe, procedure, turn, device, parent.scratch, blend, picture)
    )


def inspect_images(parent: Parent) -> None:
    """Takes an inspector, and then one range of its index's keys at a time."""
    from ...audit.faults import Faults
    from ...audit.index import Index
    from ...audit.inspection import Inspector  # loads while the parent checks the dataset's own files

    inspector: Inspector = parent.next_order()
    index = Index(inspector.index_path)
    while True:
        keys, faults = parent.next_order(), Faults(inspector.dataset.root)
        entries = [inspector.inspect(index, item, faults) for item in index.items(keys)]
        parent.report("inspected", start=keys.start, entries=entries, counts=faults.counts, faults=faults.kept)


def draw_overlays(parent: Parent, *arguments: Any) -> None:
    from ...audit.sheets import write_overlays

    parent.report("done", count=write_overlays(*arguments))


def _start_blender(requested_device: str) -> tuple[Any, Any]:
    with importing("Blender (bpy)", INSTALL_WITH_BLENDER):
        import bpy
    from ...scene.devices import activate_device

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy, activate_device(requested_device)
