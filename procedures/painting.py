"""A scene's appearance: lamps, backdrop, materials and marks. One geometry can be lit and painted many times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.parts import Part
from ..core.plan import Backdrop, Instance, Photo, Room, ScenePlan
from ..recipe.realism import LightSettings
from .appearance.backdrops import (
    backdrop_files,
    random_bench_room,
    random_panorama,
    random_photo,
    random_room,
    white_balanced,
    with_stated_floor,
)
from .appearance.batches import batch_of, finished
from .appearance.materials import choice_for_colour
from .clutter.materials import material_like, painted_shape, with_painted_fittings
from .geometry import SceneGeometry
from .lighting import lit
from .station.surroundings import station_room


def draw_appearance(geometry: SceneGeometry, variant: int = 0) -> ScenePlan:
    context, layout, kind = geometry.context, geometry.layout, geometry.context.procedure.backdrop
    is_lit = kind != "environments"  # its file has lamps
    rng = context.stream("backdrop", variant)
    files = backdrop_files(context.inputs, context.scene, context.procedure.asset_kinds[0], variant)
    backdrop: Backdrop
    match kind:
        case "textures":
            backdrop = random_room(rng, files, context.recipe.camera, layout)
        case "bench":
            backdrop = random_bench_room(context, layout, variant)
            is_lit = rng.random() < context.recipe.bench.lamps or context.recipe.light != LightSettings()
        case "station":
            backdrop = station_room(context, variant)
        case "hdris":
            backdrop = random_panorama(rng, files)
        case "photos":
            backdrop = Photo(files[0], 0)
        case "environments":
            backdrop = context.environment
    if isinstance(backdrop, Room) and context.recipe.materials.surface:
        backdrop = with_stated_floor(context, backdrop, variant)
    parts = list(_parts(geometry, variant))
    if context.station or any(one.body.part.materials and one.material.metalness > 0.5 for one in parts):
        backdrop = white_balanced(backdrop)
    instances = (*parts, *_distractors(geometry, parts, variant))
    plan = ScenePlan(instances, (), backdrop, context.catches_shadows(layout), steady=bool(context.station))
    plan = lit(context, layout, plan, variant) if is_lit else plan
    return replace(plan, backdrop=random_photo(files[0], plan.lamps)) if isinstance(plan.backdrop, Photo) else plan


def _parts(geometry: SceneGeometry, variant: int) -> Iterator[Instance]:
    context, layout = geometry.context, geometry.layout
    rng, first = context.stream("finishes", variant), dict[Part, Instance]()
    of_site = context.stream("site colours", variant)
    is_one_for_all = context.procedure.one_material_per_part and context.recipe.materials.batch == "auto"
    for index, instance in enumerate(geometry.instances[: len(layout.bodies)]):
        part, guess = instance.body.part, None
        if not (part in first and is_one_for_all and batch_of(context, instance) == "instance"):
            if not (part.materials or part.mesh.has_source_look) and part.is_target:
                colour = context.from_site(of_site, context.recipe.site.colours)
                guess = choice_for_colour(of_site, colour) if colour else None
            first[part] = finished(context, variant, rng, instance, guess)
        if index in layout.fixed_materials:
            yield replace(instance, material=layout.fixed_materials[index])
        else:
            like = first[part]
            yield replace(instance, material=like.material, marks=like.marks, other_materials=like.other_materials)


def _distractors(geometry: SceneGeometry, parts: list[Instance], variant: int) -> Iterator[Instance]:
    """Those without room are painted too, so that leaving one out changes no other."""
    context, placed = geometry.context, iter(geometry.instances[len(parts) :])
    rng, fittings = context.stream("clutter finishes", variant), context.stream("clutter trims", variant)
    of_targets = [material_like(instance) for instance in parts if instance.body.part.is_target]
    for distractor in geometry.distractors:
        instance = next(placed) if distractor.has_room else Instance(distractor.body)
        if distractor.seed is not None:
            instance = painted_shape(np.random.default_rng(distractor.seed + variant), instance, of_targets)
        elif distractor.resembles is not None:
            target = parts[distractor.resembles]
            instance = with_painted_fittings(fittings, replace(instance, marks=target.marks), material_like(target))
        else:
            instance = finished(context, variant, rng, instance)
        if distractor.has_room:
            yield instance
