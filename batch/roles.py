"""What a child process can be asked to do. Each role imports only what it needs."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import importing
from ..recipe.settings import Recipe
from .worker import Parent

if TYPE_CHECKING:
    from ..core.frame import Frame
    from .job import Job

_BPY_REMEDY = "Rendering needs Python 3.11 (Blender 4.5) or 3.13 (Blender 5.2); install PartSynth with one of those."
_LATEST_PICTURE_EVERY_S = 1.0


def render_scenes(parent: Parent, requested_device: str, threads: int) -> None:
    """Takes assets to check, the job's inputs, and then one scene's task at a time."""
    bpy, device = _start_blender(requested_device, threads)
    from ..io.overlays import write_overlay
    from ..scene.images import check_assets
    from .scene_maker import SceneMaker

    parent.report("ready", device=str(device), blender=bpy.app.version_string)
    check_assets(parent.next_order())
    parent.report("assets checked")
    inputs, out, latest_picture = parent.next_order()
    maker, shown_at = SceneMaker(inputs, out, device, parent.scratch), 0.0

    def on_image(frame: "Frame") -> None:
        nonlocal shown_at
        if latest_picture and time.monotonic() - shown_at > _LATEST_PICTURE_EVERY_S:
            write_overlay(latest_picture, frame, inputs.library.class_names)
            shown_at = time.monotonic()
        parent.report("image", image_id=frame.image_id)

    while True:
        parent.report("scene", seconds=maker.make(parent.next_order(), on_image))


def run_job(parent: Parent, recipe: Recipe, out: Path, latest_picture: Path) -> None:
    """The whole job, for a sidebar that must stay responsive."""
    from .generate import generate

    class Relay:
        def started(self, job: "Job", device: str, images_done: int) -> None:
            parent.report("started", device=device, notes=job.notes, done=images_done, total=recipe.images)

        def image_done(self, image_id: int) -> None:
            parent.report("image")

        def checked(self, images: int, total: int) -> None:
            parent.report("checked", images=images)

    result = generate(recipe, out, Relay(), latest_picture=latest_picture)
    parent.report("done", counts=result["counts"], faults=sum(result.get("audit", {}).get("fault_counts", {}).values()))


def show_scene(parent: Parent, recipe: Recipe, procedure: str, turn: int, blend: Path, picture: Path | None) -> None:
    _, device = _start_blender(recipe.render.device, 0)
    from .sample import make_sample

    parent.report(
        "done", device=str(device), **make_sample(recipe, procedure, turn, device, parent.scratch, blend, picture)
    )


def inspect_images(parent: Parent) -> None:
    """Takes an inspector, and then one range of its index's keys at a time."""
    from ..audit.faults import Faults
    from ..audit.index import Index
    from ..audit.inspection import Inspector  # loads while the parent checks the dataset's own files

    inspector: Inspector = parent.next_order()
    index = Index(inspector.index_path)
    while True:
        keys, faults = parent.next_order(), Faults(inspector.dataset.root)
        entries = [inspector.inspect(index, item, faults) for item in index.items(keys)]
        parent.report("inspected", start=keys.start, entries=entries, counts=faults.counts, faults=faults.kept)


def draw_overlays(parent: Parent, *arguments: Any) -> None:
    from ..audit.sheets import write_overlays

    parent.report("done", count=write_overlays(*arguments))


def _start_blender(requested_device: str, threads: int) -> tuple[Any, Any]:
    with importing("Blender (bpy)", _BPY_REMEDY):
        import bpy
    from ..scene.devices import activate_device

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if threads:
        scene: Any = bpy.context.scene
        scene.render.threads_mode, scene.render.threads = "FIXED", threads
    return bpy, activate_device(requested_device)
