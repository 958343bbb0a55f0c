"""A scene's views: for each, where the camera stands, what is added and left out, and the labels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.frame import Labels
from ..core.geometry.transforms import Array, apply
from ..core.parts import Placed
from ..core.plan import Environment, Material, Room, ScenePlan, Shot
from ..core.seeds import leaning_low
from ..labels.bodies import Bodies
from ..labels.trace import trace
from ..recipe.kinds import Range
from .camera.framing import rig_poses
from .camera.viewpoints import ANY_VISIBILITY, Lenses, Search, ViewGoal, Viewpoint
from .clutter.materials import dressed, target_looks
from .clutter.occlusion import Staging, drawn_bands
from .context import Context, Layout

_GOLDEN = (5**0.5 - 1) / 2
MOST_STAGED_VIEWS = 32  # each occluder is tried in all of them


@dataclass(frozen=True)
class View:
    """`labels` follow the lens. Without distortion they are the `undistorted` ones too."""

    image_id: int
    shot: Shot
    bodies: Bodies
    labels: Labels
    undistorted: Labels
    exposure_ev: float


def choose_views(context: Context, layout: Layout, plan: ScenePlan, elevation: Range, ids: range) -> Iterator[View]:
    """The class that the scene's earlier views showed least is the next subject, which keeps classes balanced."""
    recipe, backdrop = context.recipe, plan.backdrop
    meshes = [surface.mesh for surface in backdrop.surfaces] if isinstance(backdrop, Room) else []
    meshes += [backdrop.mesh] if isinstance(backdrop, Environment) else []
    search = Search(context, layout, Bodies(layout.bodies, meshes), elevation)
    subjects, cameras = layout.subjects_by_class, 1 + len(recipe.camera.rig)
    order = [category_id for category_id in context.class_order() if category_id in subjects]
    shown, looks = Counter[int](), target_looks(plan.bodies, plan.materials)
    lenses, staged, poses = Lenses(recipe.camera.lens), [], []
    # All of them, also for a last scene that is cut short: what the scene holds depends on every view.
    for number in range(recipe.views_per_scene // cameras):
        category_id = min(order, key=shown.__getitem__)
        candidates = layout.subjects if recipe.camera.mount_m else subjects[category_id]
        viewpoint = search.best(context.stream("view", number), candidates, _goal(context, layout, number))
        useful = search.useful_classes(viewpoint.probes)
        shown.update(useful if category_id in useful else [*useful, category_id])
        lenses.add(number, viewpoint, rig := rig_poses(recipe.camera, viewpoint.probes.camera_from_world))
        poses += [(number, view, viewpoint.focus_m) for view in rig]
        staged += [viewpoint] * (number < MOST_STAGED_VIEWS)
    staging, rng = _staged(context, layout, plan, staged, lenses), context.stream("occluder finishes")
    bodies = Bodies([*plan.bodies, *staging.occluders], meshes)
    outfits = ((body, *dressed(rng, body.part, looks)) for body in staging.occluders)
    occluders = {replace(body, part=part): material for body, part, material in outfits}
    for image_id, (number, view, focus_m) in zip(ids, poses, strict=False):
        yield _view(context, number, image_id, bodies, view, focus_m, staging.hidden, occluders)


def _goal(context: Context, layout: Layout, number: int) -> ViewGoal:
    if not (settings := context.recipe.occlusion).enabled:
        return ViewGoal()
    rng, lowest = context.stream("wish", number), min(band[0] for band in settings.visible if band[2])
    ((low, high),) = drawn_bands(rng.random(), settings.visible, 1)
    on_edge = bool(rng.random() < settings.truncated)
    low = lowest if on_edge else low
    # Where parts rest, one hiding another is better than an occluder in the air.
    return ViewGoal((low, 1.0), on_edge, lowest) if layout.floating else ViewGoal((low, high), on_edge)


def _staged(
    context: Context, layout: Layout, plan: ScenePlan, viewpoints: Sequence[Viewpoint], lenses: Lenses
) -> Staging:
    recipe, parts = context.recipe, len(layout.bodies)
    staging = Staging(plan.bodies, viewpoints, lenses, 0 if layout.floating and recipe.occlusion.enabled else parts)
    for index, body in enumerate(plan.bodies[parts:], parts):
        if lenses.is_filled_by(body):
            staging.hide(index)
        else:
            for viewpoint in viewpoints:
                viewpoint.probes.add(index, body)
    # By the golden ratio, the empty ones keep their share in any run of scenes, and in step with no split.
    if recipe.clutter.enabled and (context.scene + 1) * _GOLDEN % 1 < recipe.clutter.empty_share:
        staging.hidden.update(index for index in range(parts) if _goes_with_the_targets(layout, index))
    elif recipe.occlusion.enabled:
        has_floor = layout.resting or isinstance(plan.backdrop, Room)
        staging.aim(context.stream("occlusion"), recipe.occlusion, has_floor, context.inputs.library.targets)
    else:
        staging.clear_subjects(ANY_VISIBILITY[0])
    return staging


def _goes_with_the_targets(layout: Layout, index: int) -> bool:
    """What lay on them would hover."""
    body = layout.bodies[index]
    if body.part.is_target or not layout.resting:
        return body.part.is_target
    return bool(apply(body.world_from_model, body.part.hull[0])[:, 2].min() > 0.1 * body.part.size_m)


def _view(
    context: Context,
    number: int,
    image_id: int,
    bodies: Bodies,
    view: Array,
    focus_m: float,
    hidden: set[int],
    occluders: Mapping[Placed, Material],
) -> View:
    recipe, lens = context.recipe, context.recipe.camera.lens
    labels = undistorted = trace(bodies, lens, view, context.slivers, hidden)
    if lens.distorts:
        undistorted = trace(bodies, lens.pinhole, view, context.slivers, hidden)
    depths = np.append(
        labels.depth_m[labels.depth_m > 0], [focus_m, *undistorted.depth_m[undistorted.depth_m > 0][::16]]
    )
    rng, covered = context.stream("exposure", number), lens.covered
    exposure_ev, seed = rng.uniform(*recipe.sensor.exposure_ev), int(rng.integers(2**29))
    shot = Shot(
        lens.cropped(covered),
        view,
        labels.extent.shifted(-covered.left, -covered.top),
        (float(depths.min()), float(depths.max())),
        focus_m,
        seed + image_id,
        leaning_low(rng, recipe.sensor.defocus_px) * recipe.sensor.enabled,
        frozenset(hidden),
        tuple(occluders),
        tuple(occluders.values()),
        tuple(rng.random(3)),
    )
    return View(image_id, shot, bodies, labels, undistorted, exposure_ev)
