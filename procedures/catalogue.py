"""The procedures, and the way from one of them to a scene's plan and views."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..core.parts import Part
from ..core.plan import Assets, Backdrop, Material, ScenePlan
from ..core.task import SceneTask
from .appearance.backdrops import backdrop_files, random_panorama, random_photo, random_room, room_half_width
from .appearance.lamps import random_lamps
from .appearance.materials import material_for
from .clutter.placement import add_clutter
from .context import Context, Drop, Inputs, Layout, LoadEnvironment, Procedure, reach_of
from .placement.assembly import rebuild_assembly
from .placement.dropping import drop_parts
from .placement.floating import float_parts
from .placement.piles import fill_bin, fill_environment
from .views import View, choose_views

LOWEST_OVER_A_FLOOR_DEG = 2.0

BUILT_IN = (
    Procedure("room_drop", drop_parts, "textures", elevation_deg=(12, 88)),
    Procedure("room_float", float_parts, "textures", elevation_deg=(12, 88)),
    Procedure("hdri_drop", drop_parts, "hdris", elevation_deg=(12, 88)),
    Procedure("hdri_float", float_parts, "hdris", elevation_deg=(-30, 70)),
    Procedure("assembly", rebuild_assembly, "hdris", elevation_deg=(-90, 90), one_material_per_part=True),
    Procedure("bin", fill_bin, "textures", elevation_deg=(58, 90)),
    Procedure("photo", drop_parts, "photos", elevation_deg=(30, 90)),
    Procedure("environment", fill_environment, "environments", elevation_deg=(15, 88)),
)


@dataclass(frozen=True)
class PlannedScene:
    """Views are chosen as they are asked for, so only one set of labels is in memory."""

    plan: ScenePlan
    views: Iterator[View]


def files_needed(inputs: Inputs, tasks: Iterable[SceneTask]) -> Assets:
    """The user's assets that these scenes will show."""
    needed: dict[str, dict[Any, None]] = {kind: {} for kind in vars(inputs.assets)}
    for task in tasks:
        if len(needed[kind := _procedure(inputs, task).backdrop]) < len(getattr(inputs.assets, kind)):
            needed[kind] |= dict.fromkeys(backdrop_files(inputs, task.index, kind))
    return Assets(**{kind: tuple(files) for kind, files in needed.items()})


def plan_scene(
    inputs: Inputs, task: SceneTask, drop: Drop, load_environment: LoadEnvironment | None = None
) -> PlannedScene:
    procedure = _procedure(inputs, task)
    context = Context(inputs, task.index, task.procedure, drop, load_environment)
    layout = procedure.arrange(context)
    in_room = procedure.backdrop == "textures"
    lamps = random_lamps(context, reach_of(layout.bodies), room_half_width(context, layout) if in_room else None)
    backdrop: Backdrop
    if procedure.backdrop == "environments":
        backdrop, lamps = context.environment, ()  # it has its own
    elif procedure.backdrop == "photos":
        backdrop = random_photo(context, lamps)
    else:
        backdrop = random_room(context, layout) if in_room else random_panorama(context)
    materials = _materials(context, layout, procedure.one_material_per_part)
    clutter = add_clutter(context, layout, materials, has_floor=in_room or layout.resting)
    plan = ScenePlan(
        (*layout.bodies, *(body for body, _ in clutter)),
        (*materials, *(material for _, material in clutter)),
        lamps,
        backdrop,
        inputs.recipe.light.catch_shadows and layout.resting and procedure.backdrop in ("hdris", "photos"),
    )
    low, high = inputs.recipe.camera.elevation_deg or procedure.elevation_deg
    if in_room or plan.catches_shadows:
        low, high = max(low, LOWEST_OVER_A_FLOOR_DEG), max(high, LOWEST_OVER_A_FLOOR_DEG)
    return PlannedScene(plan, choose_views(context, layout, plan, (low, high), task.image_ids))


def _procedure(inputs: Inputs, task: SceneTask) -> Procedure:
    return next(item for item in (*BUILT_IN, *inputs.own_procedures) if item.name == task.procedure)


def _materials(context: Context, layout: Layout, one_per_part: bool) -> tuple[Material, ...]:
    rng, settings, names = context.stream("finishes"), context.recipe.materials, context.inputs.library.class_names
    first: dict[Part, Material] = {}
    materials = []
    for index, body in enumerate(layout.bodies):
        if body.part not in first or not one_per_part:
            choice = settings.by_class.get(names.get(body.part.category_id, ""))
            first[body.part] = material_for(rng, settings, body.part, choice)
        materials.append(layout.fixed_materials.get(index, first[body.part]))
    return tuple(materials)
