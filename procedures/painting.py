"""A scene's appearance: lamps, backdrop, materials and marks. One geometry can be lit and painted many times."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.parts import Part
from ..core.plan import Backdrop, Instance, Photo, ScenePlan
from ..recipe.realism import LightSettings
from .appearance.backdrops import (
    backdrop_files,
    random_bench_room,
    random_panorama,
    random_photo,
    random_room,
)
from .appearance.materials import choice_for_colour, painted_part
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
    parts = list(_parts(geometry, variant))
    instances = (*parts, *_distractors(geometry, parts, variant))
    plan = ScenePlan(instances, (), backdrop, context.catches_shadows(layout), steady=bool(context.station))
    plan = lit(context, layout, plan, variant) if is_lit else plan
    return replace(plan, backdrop=random_photo(files[0], plan.lamps)) if isinstance(plan.backdrop, Photo) else plan


def _parts(geometry: SceneGeometry, variant: int) -> Iterator[Instance]:
    context, layout, settings = geometry.context, geometry.layout, geometry.context.recipe.materials
    rng, first = context.stream("finishes", variant), dict[Part, Instance]()
    of_site = context.stream("site colours", variant)
    for index, instance in enumerate(geometry.instances[: len(layout.bodies)]):
        if (part := instance.body.part) not in first or not context.procedure.one_material_per_part:
            choice = settings.by_class.get(context.inputs.library.class_names.get(part.category_id, ""))
            if not (choice or part.mesh.has_source_look) and part.is_target:
                colour = context.from_site(of_site, context.recipe.site.colours)
                choice = choice_for_colour(of_site, colour) if colour else None
            first[part] = painted_part(rng, settings, instance, choice)
        if index in layout.fixed_materials:
            yield replace(instance, material=layout.fixed_materials[index])
        else:
            yield replace(instance, material=first[part].material, marks=first[part].marks)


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
            instance = painted_part(rng, context.recipe.materials, instance)
        if distractor.has_room:
            yield instance
