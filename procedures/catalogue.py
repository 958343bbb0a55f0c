"""The five procedures, and the way from one of them to a scene's plan and views."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..core.parts import Part
from ..core.plan import AssetFile, Assets, Finish, ScenePlan
from ..core.task import SceneTask
from ..labels.bodies import Bodies
from .assembly import rebuild_assembly
from .backdrops import backdrop_files, random_lamp, random_panorama, random_room
from .context import Context, Drop, Inputs, Layout, Procedure
from .dropping import drop_parts
from .finishes import random_finish
from .floating import float_parts
from .views import View, choose_views

LOWEST_IN_A_ROOM_DEG = 2.0


BUILT_IN = (
    Procedure("room_drop", drop_parts, in_room=True, elevation_deg=(12, 88)),
    Procedure("room_float", float_parts, in_room=True, elevation_deg=(12, 88)),
    Procedure("hdri_drop", drop_parts, in_room=False, elevation_deg=(12, 88)),
    Procedure("hdri_float", float_parts, in_room=False, elevation_deg=(-30, 70)),
    Procedure("assembly", rebuild_assembly, in_room=False, elevation_deg=(-90, 90), one_finish_per_part=True),
)


@dataclass(frozen=True)
class PlannedScene:
    """Views are chosen as they are asked for, so only one set of labels is in memory."""

    plan: ScenePlan
    bodies: Bodies
    views: Iterator[View]


def files_needed(inputs: Inputs, tasks: Iterable[SceneTask]) -> Assets:
    """The user's textures and HDRIs that these scenes will show."""
    needed: dict[bool, dict[AssetFile, None]] = {True: {}, False: {}}
    available = {True: len(inputs.assets.textures), False: len(inputs.assets.hdris)}
    for task in tasks:
        if len(needed[in_room := _procedure(inputs, task).in_room]) < available[in_room]:
            needed[in_room] |= dict.fromkeys(backdrop_files(inputs, task.index, in_room))
    return Assets(tuple(needed[True]), tuple(needed[False]))


def plan_scene(inputs: Inputs, task: SceneTask, drop: Drop) -> PlannedScene:
    procedure = _procedure(inputs, task)
    context = Context(inputs, task.index, drop)
    layout = procedure.arrange(context)
    plan = ScenePlan(
        layout.bodies,
        _finishes(context, layout, procedure.one_finish_per_part),
        random_lamp(context, layout, procedure.in_room),
        random_room(context, layout) if procedure.in_room else random_panorama(context),
    )
    low, high = inputs.recipe.camera.elevation_deg or procedure.elevation_deg
    if procedure.in_room:
        low, high = max(low, LOWEST_IN_A_ROOM_DEG), max(high, LOWEST_IN_A_ROOM_DEG)
    bodies = Bodies(plan.bodies, [surface.mesh for surface in plan.surfaces])
    return PlannedScene(plan, bodies, choose_views(context, layout, bodies, (low, high), task.image_ids))


def _procedure(inputs: Inputs, task: SceneTask) -> Procedure:
    return next(item for item in (*BUILT_IN, *inputs.own_procedures) if item.name == task.procedure)


def _finishes(context: Context, layout: Layout, one_per_part: bool) -> tuple[Finish, ...]:
    rng = context.stream("finishes")
    drawn = [random_finish(rng, context.recipe.materials, body.part) for body in layout.bodies]
    first: dict[Part, Finish] = {}
    shared = [first.setdefault(body.part, finish) for body, finish in zip(layout.bodies, drawn, strict=True)]
    return tuple(shared if one_per_part else drawn)
