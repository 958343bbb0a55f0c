"""The five procedures, and the way from one of them to a scene's plan and views."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..core.parts import Library, Part
from ..core.plan import Finish, ScenePlan, SceneTask
from ..labels.bodies import Bodies
from ..recipe.settings import Range
from .assembly import rebuild_assembly
from .backdrops import random_lamp, random_panorama, random_room
from .context import Context, Drop, Inputs, Layout
from .dropping import drop_parts
from .finishes import random_finish
from .floating import float_parts
from .views import View, choose_views

LOWEST_IN_A_ROOM_DEG = 2.0


@dataclass(frozen=True)
class Procedure:
    arrange: Callable[[Context], Layout]
    in_room: bool
    elevation_deg: Range
    one_finish_per_part: bool = False


CATALOGUE = {
    "room_drop": Procedure(drop_parts, True, (12, 88)),
    "room_float": Procedure(float_parts, True, (12, 88)),
    "hdri_drop": Procedure(drop_parts, False, (12, 88)),
    "hdri_float": Procedure(float_parts, False, (-30, 70)),
    "assembly": Procedure(rebuild_assembly, False, (-90, 90), one_finish_per_part=True),
}


@dataclass(frozen=True)
class PlannedScene:
    """Views are chosen as they are asked for, so only one set of labels is in memory."""

    plan: ScenePlan
    bodies: Bodies
    views: Iterator[View]


def default_mix(library: Library, with_assembly: bool) -> dict[str, float]:
    """Led by floating parts on HDRIs, with more drops the more classes are flat: those train best lying down."""
    flat = sum(all(part.is_flat for part in library.shapes_of(number)) for number in library.class_names)
    shift = round(10 * flat / len(library.class_names))
    mix = {"room_drop": 20.0 + shift, "room_float": 10.0, "hdri_drop": 10.0 + shift, "hdri_float": 45.0 - shift}
    return {**mix, "assembly": 15.0} if with_assembly else mix


def plan_scene(inputs: Inputs, task: SceneTask, drop: Drop) -> PlannedScene:
    procedure, context = CATALOGUE[task.procedure], Context(inputs, task.index, drop)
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


def _finishes(context: Context, layout: Layout, one_per_part: bool) -> tuple[Finish, ...]:
    rng = context.stream("finishes")
    drawn = [random_finish(rng, context.recipe.materials, body.part) for body in layout.bodies]
    first: dict[Part, Finish] = {}
    shared = [first.setdefault(body.part, finish) for body, finish in zip(layout.bodies, drawn, strict=True)]
    return tuple(shared if one_per_part else drawn)
