"""A scene's geometry: where its parts, clutter, cameras and occluders are. Nothing here depends on how they look."""

from collections import Counter
from dataclasses import dataclass, replace

from ..core.geometry.mesh import Mesh
from ..core.geometry.transforms import apply
from ..core.parts import Placed
from ..core.plan import Instance
from ..labels.bodies import Bodies
from ..labels.probes import Probes
from .appearance.backdrops import backdrop_meshes
from .camera.viewpoints import ANY_VISIBILITY, RigPositions, ViewGoal, Viewpoint, ViewpointSearch
from .clutter.occlusion import OcclusionSolver, drawn_bands
from .clutter.placement import Distractor, add_clutter
from .context import Context, Layout
from .station.surroundings import station_floor, station_viewpoints

LOWEST_OVER_A_FLOOR_DEG = 2.0
MOST_OCCLUDED_VIEWS = 32  # each occluder is tried in all of them
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class SceneGeometry:
    """`instances` are the layout's bodies and then the distractors that found room, all still unpainted."""

    context: Context
    layout: Layout
    distractors: list[Distractor]
    instances: list[Instance]
    backdrop: list[Mesh]
    viewpoints: list[Viewpoint]


def draw_geometry(context: Context) -> SceneGeometry:
    layout = context.procedure.arrange(context)
    if station := context.station:
        floor, mounts = [station_floor(station)], station_viewpoints(context, station)
        return SceneGeometry(context, layout, [], list(layout.instances), floor, mounts)
    backdrop, distractors = backdrop_meshes(context, layout), add_clutter(context, layout)
    bodies = [*layout.bodies, *(distractor.body for distractor in distractors if distractor.has_room)]
    viewpoints, probes = _viewpoints(context, layout, backdrop)
    solver = _occluded(context, layout, bodies, viewpoints, probes)
    rng = context.stream("occluder finishes")
    distractors += [Distractor(body, seed=int(rng.integers(2**63))) for body in solver.occluders]
    instances = [Instance(body, "hidden" if index in solver.hidden else "shown") for index, body in enumerate(bodies)]
    instances += [Instance(body, "occluder") for body in solver.occluders]
    return SceneGeometry(context, layout, distractors, instances, backdrop, viewpoints)


def _viewpoints(context: Context, layout: Layout, backdrop: list[Mesh]) -> tuple[list[Viewpoint], list[Probes]]:
    """The class that the scene's earlier views showed least is the next subject, which keeps classes balanced."""
    camera = context.recipe.camera
    low, high = camera.elevation_deg or context.procedure.elevation_deg
    if context.procedure.has_floor or context.catches_shadows(layout):
        low, high = max(low, LOWEST_OVER_A_FLOOR_DEG), max(high, LOWEST_OVER_A_FLOOR_DEG)
    search = ViewpointSearch(context, layout, Bodies(layout.bodies, backdrop), (low, high))
    subjects = {number: found for number in context.class_order() if (found := layout.subjects_of(number))}
    shown, viewpoints, kept_probes = Counter[int](), [], []
    # All of them, also for a last scene that is cut short: what the scene holds depends on every view.
    for time in range(context.recipe.views_per_scene // (1 + len(camera.rig))):
        category_id = min(subjects, key=shown.__getitem__)
        candidates = layout.subjects if camera.mount_m else subjects[category_id]
        viewpoint, probes = search.best(context.stream("view", time), candidates, _goal(context, layout, time))
        useful = search.useful_classes(probes)
        shown.update(useful if category_id in useful else [*useful, category_id])
        viewpoints.append(viewpoint)
        kept_probes += [probes] * (time < MOST_OCCLUDED_VIEWS)
    return viewpoints, kept_probes


def _goal(context: Context, layout: Layout, time: int) -> ViewGoal:
    if not (settings := context.recipe.occlusion).enabled:
        return ViewGoal()
    rng, lowest = context.stream("wish", time), min(band[0] for band in context.bands if band[2])
    ((low, high),) = drawn_bands(rng.random(), context.bands, 1)
    on_edge = bool(rng.random() < settings.truncated)
    low = lowest if on_edge else low
    # Where parts rest, one hiding another is better than an occluder in the air.
    return ViewGoal((low, 1.0), on_edge, lowest) if layout.floating else ViewGoal((low, high), on_edge)


def _occluded(
    context: Context, layout: Layout, bodies: list[Placed], viewpoints: list[Viewpoint], probes: list[Probes]
) -> OcclusionSolver:
    recipe, parts = context.recipe, len(layout.bodies)
    first_loose = 0 if layout.floating and recipe.occlusion.enabled else parts
    solver = OcclusionSolver(bodies, probes, RigPositions(recipe.camera.lens, viewpoints), first_loose)
    for index, body in enumerate(bodies[parts:], parts):
        solver.add_clutter(index, body)
    # By the golden ratio, the empty ones keep their fraction in any run of scenes, and in step with no split.
    if recipe.clutter.enabled and (context.scene + 1) * _GOLDEN % 1 < recipe.clutter.empty_share:
        solver.hidden.update(index for index in range(parts) if _goes_with_the_targets(layout, index))
    elif recipe.occlusion.enabled:
        has_floor = layout.resting or context.procedure.in_room
        settings = replace(recipe.occlusion, visible=tuple(context.bands))
        solver.aim(context.stream("occlusion"), settings, has_floor, context.inputs.library.targets)
    else:
        solver.clear_subjects(ANY_VISIBILITY[0])
    return solver


def _goes_with_the_targets(layout: Layout, index: int) -> bool:
    """What lay on them would hover."""
    body = layout.bodies[index]
    if body.part.is_target or not layout.resting:
        return body.part.is_target
    return bool(apply(body.world_from_model, body.part.hull[0])[:, 2].min() > 0.1 * body.part.size_m)
